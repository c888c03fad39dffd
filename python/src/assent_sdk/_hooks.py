"""Hooks. Their input, context and output are plain dicts."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, TypedDict

__all__ = [
    "HookCallback",
    "HookContext",
    "HookEvent",
    "HookInput",
    "HookJSONOutput",
    "HookMatcher",
    "NotificationHookInput",
    "PermissionRequestHookInput",
    "PostToolUseFailureHookInput",
    "PostToolUseHookInput",
    "PreCompactHookInput",
    "PreToolUseHookInput",
    "StopHookInput",
    "SubagentStartHookInput",
    "SubagentStopHookInput",
    "UserPromptSubmitHookInput",
]

HookEvent = Literal[
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PermissionRequest",
    "UserPromptSubmit",
    "Notification",
    "Stop",
    "SubagentStart",
    "SubagentStop",
    "PreCompact",
]


class _Input(TypedDict):
    session_id: str
    transcript_path: str
    cwd: str
    permission_mode: str


class _InSubagent(TypedDict, total=False):
    agent_id: str
    agent_type: str


class _ToolInput(_Input, _InSubagent):
    tool_name: str
    tool_input: dict[str, Any]


class PreToolUseHookInput(_ToolInput):
    hook_event_name: Literal["PreToolUse"]
    tool_use_id: str


class PostToolUseHookInput(_ToolInput):
    hook_event_name: Literal["PostToolUse"]
    tool_use_id: str
    tool_response: Any


class PostToolUseFailureHookInput(_ToolInput):
    hook_event_name: Literal["PostToolUseFailure"]
    tool_use_id: str
    error: str
    is_interrupt: NotRequired[bool]


class PermissionRequestHookInput(_ToolInput):
    hook_event_name: Literal["PermissionRequest"]
    permission_suggestions: NotRequired[list[str]]


class UserPromptSubmitHookInput(_Input):
    hook_event_name: Literal["UserPromptSubmit"]
    prompt: str


class NotificationHookInput(_Input):
    hook_event_name: Literal["Notification"]
    message: str
    notification_type: str
    title: NotRequired[str]


class StopHookInput(_Input):
    hook_event_name: Literal["Stop"]
    stop_hook_active: bool


class SubagentStartHookInput(_Input):
    hook_event_name: Literal["SubagentStart"]
    agent_id: str
    agent_type: str


class SubagentStopHookInput(_Input):
    hook_event_name: Literal["SubagentStop"]
    stop_hook_active: bool
    agent_id: str
    agent_type: str
    agent_transcript_path: str


class PreCompactHookInput(_Input):
    hook_event_name: Literal["PreCompact"]
    trigger: Literal["manual", "auto"]
    custom_instructions: str | None


HookInput = (
    PreToolUseHookInput
    | PostToolUseHookInput
    | PostToolUseFailureHookInput
    | PermissionRequestHookInput
    | UserPromptSubmitHookInput
    | NotificationHookInput
    | StopHookInput
    | SubagentStartHookInput
    | SubagentStopHookInput
    | PreCompactHookInput
)


class HookContext(TypedDict):
    signal: None


class HookJSONOutput(TypedDict, total=False):
    """`continue_` and `async_` stand for the fields whose names Python reserves."""

    continue_: bool
    stopReason: str
    decision: Literal["block", "approve"]
    reason: str
    systemMessage: str
    suppressOutput: bool
    async_: bool
    asyncTimeout: int
    hookSpecificOutput: dict[str, Any]


# The input is Any so that a hook may name the input of its own event.
HookCallback = Callable[[Any, str | None, HookContext], Awaitable[Mapping[str, Any] | None] | Mapping[str, Any] | None]


@dataclass
class HookMatcher:
    matcher: str | None = None
    """A regular expression for the whole name. None matches everything."""
    hooks: list[HookCallback] = field(default_factory=list)
    timeout: float | None = None
    """Seconds for each hook; 60 by default."""
