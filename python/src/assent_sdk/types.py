"""The options, messages, blocks, answers and records."""

from ._hooks import *
from ._mcp import *
from ._messages import *
from ._options import *
from ._permissions import *
from ._records import *
