"""The options of a session."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from os import PathLike
from typing import Any, Literal, NotRequired, Protocol, TypedDict
lazy from difflib import get_close_matches

from ._hooks import HookEvent, HookMatcher
from ._mcp import McpServerConfig
from ._permissions import CanUseTool, PermissionMode

__all__ = ["AgentDefinition", "CortexCodeAgentOptions", "SdkPluginConfig", "SettingSource", "SystemPromptPreset"]

StrPath = str | PathLike[str]
SettingSource = Literal["user", "project", "local"]


class SystemPromptPreset(TypedDict):
    type: Literal["preset"]
    preset: NotRequired[str]
    append: NotRequired[str]


class SdkPluginConfig(TypedDict):
    type: Literal["local"]
    path: str


class AbortEvent(Protocol):
    """An event of asyncio, anyio or trio."""

    def is_set(self) -> bool: ...
    def wait(self) -> Awaitable[object]: ...


@dataclass
class AgentDefinition:
    description: str
    prompt: str
    tools: list[str] | None = None
    model: str | None = None
    disallowed_tools: list[str] | None = None
    read_only: bool | None = None


@dataclass
class CortexCodeAgentOptions:
    """The options of TypeScript in snake case. docs/python.md says where they differ."""

    cwd: StrPath | None = None
    can_use_tool: CanUseTool | None = None
    allowed_tools: list[str] = field(default_factory=list)
    disallowed_tools: list[str] = field(default_factory=list)
    permission_mode: PermissionMode | None = None
    allow_dangerously_skip_permissions: bool = False
    hooks: Mapping[HookEvent, Sequence[HookMatcher]] | None = None
    permission_prompt_tool_name: str | None = None
    model: str | None = None
    effort: Literal["minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    max_turns: int | None = None
    connection: str | None = None
    profile: str | None = None
    system_prompt: str | SystemPromptPreset | None = None
    append_system_prompt: str | None = None
    resume: str | None = None
    session_id: str | None = None
    continue_conversation: bool = False
    fork_session: bool = False
    resume_session_at: str | None = None
    add_dirs: list[StrPath] = field(default_factory=list)
    mcp_servers: dict[str, McpServerConfig] = field(default_factory=dict)
    no_mcp: bool = False
    output_format: dict[str, Any] | None = None
    include_partial_messages: bool = False
    setting_sources: list[SettingSource] | None = None
    plugins: list[SdkPluginConfig] = field(default_factory=list)
    agents: dict[str, AgentDefinition] | None = None
    abort_event: AbortEvent | None = None
    env: Mapping[str, str | None] = field(default_factory=dict)
    cli_path: StrPath | None = None
    extra_args: dict[str, str | None] = field(default_factory=dict)
    stderr: Callable[[str], object] | None = None
    mode: Literal["cli"] | None = None
    tools: list[str] | SystemPromptPreset | None = None
    user: str | None = None
    max_buffer_size: int | None = None
    api: None = None
    snowflake_sandbox: None = None

    ask_tools: list[str] = field(default_factory=list)
    allow_reads: bool | None = None
    approval_timeout_ms: int | None = None
    sandbox: bool | dict[str, Any] | None = None
    settings: StrPath | Sequence[StrPath] | None = None
    store: StrPath | None = None
    tenant: str | None = None
    persist_session: bool | None = None
    only_explicit_mcp_servers: bool = False
    wait_for_subagents: bool | None = None

    def __new__(cls, *_: Any, **given: Any) -> CortexCodeAgentOptions:
        if cls is CortexCodeAgentOptions:
            refuse_unknown_options(given)
        return super().__new__(cls)


def refuse_unknown_options(names: Iterable[str]) -> None:
    """A misspelt `disallowed_tools` must not pass in silence."""
    known = [option.name for option in fields(CortexCodeAgentOptions)]
    for name in names:
        if name not in known:
            hint = "".join(f" Did you mean {match!r}?" for match in get_close_matches(name, known, 1))
            raise TypeError(f"Unknown option {name!r}.{hint}")
