"""Coding agents in which nothing happens without assent: a rule, a mode or a person's answer."""

import typing as _typing

from ._client import *
from ._store import *
from ._transport import *
from .errors import *
from .types import *

__version__ = "0.1.0"

if not _typing.TYPE_CHECKING:
    # Without it, `import *` would bring the submodules too, and replace the caller's `types`.
    __all__ = [name for name in dir() if not name.startswith("_") and name not in ("errors", "types")]
