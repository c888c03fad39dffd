"""What `can_use_tool` is given, and what it may answer."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

from ._records import Access

__all__ = [
    "CanUseTool",
    "PermissionMode",
    "PermissionResult",
    "PermissionResultAllow",
    "PermissionResultDefer",
    "PermissionResultDeny",
    "PermissionRuleValue",
    "PermissionUpdate",
    "Remember",
    "ToolPermissionContext",
]

PermissionMode = Literal["default", "autoAcceptPlans", "plan", "bypassPermissions"]


@dataclass
class ToolPermissionContext:
    signal: None = None
    """Always None. A callback whose request is withdrawn is cancelled instead."""
    suggestions: list[str] = field(default_factory=list)
    """Rules that would cover this call, best first."""
    blocked_path: str | None = None
    decision_reason: str | None = None
    tool_use_id: str | None = None
    agent_id: str | None = None
    request_id: str | None = None
    """What `Approvals.answer` takes."""
    session_id: str | None = None
    accesses: list[Access] = field(default_factory=list)
    preview: str | None = None
    """A unified diff, for a change to a file."""


@dataclass
class PermissionRuleValue:
    tool_name: str
    rule_content: str | None = None


@dataclass
class PermissionUpdate:
    """Another way to write `remember`. Only allow rules can be added."""

    type: Literal["addRules"]
    rules: list[PermissionRuleValue] | None = None
    behavior: Literal["allow"] | None = None
    mode: PermissionMode | None = None
    directories: list[str] | None = None
    destination: Literal["session", "projectSettings", "localSettings"] | None = None


class Remember(TypedDict):
    """Rules to grant with an allow, for this session or for every later one in its workspace."""

    rules: list[str]
    scope: Literal["session", "project"]


@dataclass
class PermissionResultAllow:
    behavior: Literal["allow"] = "allow"
    updated_input: dict[str, Any] | None = None
    """Laid over the arguments. For a question it holds `answers`, for a plan `message`."""
    updated_permissions: Sequence[PermissionUpdate | str] | None = None
    tool_use_id: str | None = None
    remember: Remember | None = None


@dataclass
class PermissionResultDeny:
    behavior: Literal["deny"] = "deny"
    message: str = ""
    interrupt: bool = False
    """Also ends the turn."""
    tool_use_id: str | None = None


@dataclass
class PermissionResultDefer:
    """Leaves the request stored and parks the turn."""

    behavior: Literal["defer"] = "defer"


PermissionResult = PermissionResultAllow | PermissionResultDeny | PermissionResultDefer
CanUseTool = Callable[[str, dict[str, Any], ToolPermissionContext], Awaitable[PermissionResult] | PermissionResult]
