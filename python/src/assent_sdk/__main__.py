"""`python -m assent_sdk` is the `assent` command of the engine that this package uses."""

import os
import sys

from ._internal.locate import engine_command
from ._options import CortexCodeAgentOptions
from .errors import CLINotFoundError

try:
    command = engine_command(CortexCodeAgentOptions())
except CLINotFoundError as error:
    sys.exit(str(error))
os.execv(command[0], [*command, *sys.argv[1:]])
