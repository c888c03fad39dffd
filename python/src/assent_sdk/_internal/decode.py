"""The engine's JSON as our dataclasses."""

import re
from dataclasses import MISSING, fields
from functools import cache, lru_cache
from typing import Any, cast

from .. import _messages as messages
from .. import _records as records

# Fields that hold further records. Any other value, such as a tool's input, is left as it came.
_NESTED: dict[str, type] = {
    "accesses": records.Access,
    "ending": records.Ending,
    "now": records.PolicyCheck,
    "pending": records.ApprovalRequest,
    "record": records.AuditRecord,
    "request": records.ApprovalRequest,
    "requests": records.AuditedRequest,
}

_BLOCKS: dict[str, type[messages.ContentBlock]] = {
    "text": messages.TextBlock,
    "thinking": messages.ThinkingBlock,
    "tool_use": messages.ToolUseBlock,
    "tool_result": messages.ToolResultBlock,
    "image": messages.MediaBlock,
    "document": messages.MediaBlock,
}

_SYSTEM: dict[str, type[messages.SystemMessage]] = {
    "init": messages.InitSystemMessage,
    "task_started": messages.TaskStartedMessage,
    "task_progress": messages.TaskProgressMessage,
    "task_notification": messages.TaskNotificationMessage,
}


@lru_cache(512)
def _snake(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()


@cache
def _arguments_of(kind: Any) -> tuple[frozenset[str], dict[str, None]]:
    """The constructor's names, and None for each that has no default."""
    taken = [field for field in fields(kind) if field.init]
    required = [field.name for field in taken if field.default is MISSING and field.default_factory is MISSING]
    return frozenset(field.name for field in taken), dict.fromkeys(required)


def record_of[Record](kind: type[Record], data: dict[str, Any], /, **given: Any) -> Record:
    """Fills a dataclass by snake-case name. Fields that it lacks are dropped, so a newer engine may add some."""
    names, blanks = _arguments_of(cast(Any, kind))
    values: dict[str, Any] = dict(blanks)
    for key, value in data.items():
        name = _snake(key)
        if name in names and value is not None:
            values[name] = _nested(_NESTED[name], value) if name in _NESTED else value
    return kind(**values | given)


def _nested(kind: type, value: Any) -> Any:
    return [record_of(kind, item) for item in value] if isinstance(value, list) else record_of(kind, value)


def _content_of(content: Any) -> Any:
    if isinstance(content, str):
        return content
    return [record_of(_BLOCKS[block["type"]], block) for block in content if block["type"] in _BLOCKS]


def message_of(event: dict[str, Any]) -> messages.Message | None:
    """None for a kind of event that this client does not know."""
    match event.get("type"):
        case "stream_event":
            # These come by the thousand, so they skip the look-up by name.
            get = event.get
            return messages.StreamEvent(
                get("uuid", ""), get("session_id", ""), event["event"], get("parent_tool_use_id")
            )
        case "assistant":
            inner = event["message"]
            return record_of(
                messages.AssistantMessage,
                event,
                content=_content_of(inner["content"]),
                model=inner.get("model"),
                message_id=inner.get("id"),
                usage=inner.get("usage"),
            )
        case "user":
            return record_of(messages.UserMessage, event, content=_content_of(event["message"]["content"]))
        case "result":
            return record_of(messages.ResultMessage, event)
        case "system":
            return record_of(_SYSTEM.get(event["subtype"], messages.SystemMessage), event, data=event)
        case "system_message":
            return record_of(messages.SystemTextMessage, event, subtype="system_message", data=event)
    return None
