"""Our values as the engine's JSON."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from .._options import AgentDefinition
from .._permissions import (
    PermissionResultAllow,
    PermissionResultDefer,
    PermissionResultDeny,
    PermissionRuleValue,
    PermissionUpdate,
)

_OURS = (
    AgentDefinition,
    PermissionResultAllow,
    PermissionResultDefer,
    PermissionResultDeny,
    PermissionRuleValue,
    PermissionUpdate,
)


def camel(name: str) -> str:
    return "toolUseID" if name == "tool_use_id" else re.sub("_([a-z])", lambda match: match[1].upper(), name)


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, _OURS) and is_dataclass(value):
        items = ((field.name, getattr(value, field.name)) for field in fields(value))
        return {camel(name): item for name, item in items if item is not None}
    if hasattr(value, "model_dump"):  # Pydantic, which the `mcp` package's annotations and content are made of
        return value.model_dump(mode="json", by_alias=True, exclude_none=True)
    raise TypeError(f"A {type(value).__name__} cannot be sent to the engine: it is no JSON value.")


to_json = json.JSONEncoder(default=_plain, allow_nan=False, separators=(",", ":")).encode
