"""A session's events, and their content blocks."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

from ._records import ApprovalRequest

__all__ = [
    "AssistantMessage",
    "ContentBlock",
    "InitSystemMessage",
    "MediaBlock",
    "Message",
    "ResultMessage",
    "StreamEvent",
    "SystemMessage",
    "SystemTextMessage",
    "TaskNotificationMessage",
    "TaskProgressMessage",
    "TaskStartedMessage",
    "TaskUsage",
    "TextBlock",
    "ThinkingBlock",
    "ToolResultBlock",
    "ToolUseBlock",
    "UserMessage",
]


@dataclass
class TextBlock:
    text: str
    type: Literal["text"] = field(default="text", init=False, repr=False)


@dataclass
class ThinkingBlock:
    thinking: str
    signature: str
    type: Literal["thinking"] = field(default="thinking", init=False, repr=False)


@dataclass
class ToolUseBlock:
    id: str
    name: str
    input: dict[str, Any]
    type: Literal["tool_use"] = field(default="tool_use", init=False, repr=False)


@dataclass
class ToolResultBlock:
    tool_use_id: str
    content: str | list[dict[str, Any]] | None = None
    is_error: bool | None = None
    type: Literal["tool_result"] = field(default="tool_result", init=False, repr=False)


@dataclass
class MediaBlock:
    """An image or a document in a prompt, as `read_session` gives it back."""

    type: Literal["image", "document"]
    source: dict[str, Any]


ContentBlock = TextBlock | ThinkingBlock | ToolUseBlock | ToolResultBlock | MediaBlock


@dataclass
class AssistantMessage:
    content: list[ContentBlock]
    model: str
    message_id: str | None = None
    parent_tool_use_id: str | None = None
    error: str | None = None
    usage: dict[str, Any] | None = None
    uuid: str | None = None
    """What `resume_session_at` and `up_to_message_id` take."""
    session_id: str | None = None


@dataclass
class UserMessage:
    """A tool's result. From `read_session`, also a prompt."""

    content: str | list[ContentBlock]
    uuid: str | None = None
    parent_tool_use_id: str | None = None
    tool_use_result: dict[str, Any] | None = None


@dataclass
class ResultMessage:
    """The end of a turn. With the subtype `approval_pending`, `pending` holds the requests that it waits for."""

    subtype: str
    duration_ms: int
    duration_api_ms: int
    is_error: bool
    num_turns: int
    session_id: str
    stop_reason: str | None = None
    total_cost_usd: float | None = None
    usage: dict[str, Any] | None = None
    result: str | None = None
    structured_output: Any = None
    errors: list[str] | None = None
    permission_denials: list[dict[str, Any]] = field(default_factory=list)
    uuid: str | None = None
    pending: list[ApprovalRequest] = field(default_factory=list)
    unanswered: list[str] = field(default_factory=list)
    """The ids of the denials that only lacked an answer."""


@dataclass
class SystemMessage:
    subtype: str
    data: dict[str, Any]
    """The whole event, as the engine wrote it."""


@dataclass
class InitSystemMessage(SystemMessage):
    uuid: str
    cwd: str
    model: str
    tools: list[str]
    mcp_servers: list[dict[str, Any]]
    permission_mode: str
    api_key_source: str
    agents: list[str] | None = None
    slash_commands: list[str] | None = None
    skills: list[str] | None = None
    plugins: list[dict[str, Any]] | None = None
    betas: list[str] | None = None
    output_style: str | None = None
    session_id: str = ""
    sandbox: bool = False


class TaskUsage(TypedDict):
    total_tokens: int
    tool_uses: int
    duration_ms: int


@dataclass
class TaskStartedMessage(SystemMessage):
    task_id: str
    description: str
    uuid: str
    session_id: str
    tool_use_id: str | None = None
    task_type: str | None = None


@dataclass
class TaskProgressMessage(SystemMessage):
    task_id: str
    description: str
    usage: TaskUsage
    uuid: str
    session_id: str
    tool_use_id: str | None = None
    last_tool_name: str | None = None


@dataclass
class TaskNotificationMessage(SystemMessage):
    task_id: str
    status: Literal["completed", "failed", "stopped"]
    output_file: str
    summary: str
    uuid: str
    session_id: str
    tool_use_id: str | None = None
    usage: TaskUsage | None = None


@dataclass
class SystemTextMessage(SystemMessage):
    """A hook's `systemMessage`."""

    content: str
    session_id: str


@dataclass
class StreamEvent:
    uuid: str
    session_id: str
    event: dict[str, Any]
    parent_tool_use_id: str | None = None


Message = AssistantMessage | UserMessage | ResultMessage | SystemMessage | StreamEvent
