"""Coding agents in which nothing happens without assent: a rule, a mode or a person's answer."""

from ._client import *
from ._store import *
from ._transport import *
from .errors import *
from .types import *

__version__ = "0.1.0"
