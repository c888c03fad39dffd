"""`assent_sdk`, under the name that programs written for the Cortex Code Agent SDK import."""

import typing as _typing

import cortex_code_agent_sdk.types  # noqa: F401
from assent_sdk import *
from assent_sdk import __version__ as __version__

if not _typing.TYPE_CHECKING:
    from assent_sdk import __all__ as __all__
