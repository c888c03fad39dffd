"""Options as a command line and a handshake."""

import os
import re
from collections.abc import Iterable
from typing import Any

from .._options import CortexCodeAgentOptions, refuse_unknown_options
from ..errors import InvalidOptionValueError
from .encode import camel

_FLAGS = {
    "cwd": "--workdir",
    "allowed_tools": "--allowed-tools",
    "disallowed_tools": "--disallowed-tools",
    "permission_prompt_tool_name": "--permission-prompt-tool",
    "model": "--model",
    "effort": "--effort",
    "max_turns": "--max-turns",
    "connection": "--connection",
    "profile": "--profile",
    "resume": "--resume",
    "session_id": "--session-id",
    "continue_conversation": "--continue",
    "fork_session": "--fork-session",
    "resume_session_at": "--resume-session-at",
    "add_dirs": "--add-dir",
    "no_mcp": "--no-mcp",
    "include_partial_messages": "--include-partial-messages",
}
_MODE_FLAGS = {
    "default": ["--permission-mode", "default"],
    "autoAcceptPlans": ["--auto-accept-plans"],
    "plan": ["--plan"],
    "bypassPermissions": ["--dangerously-allow-all-tool-calls"],
}
# These go in the handshake's `options`: they may be long or hold a password, and a command line is for all to see.
_HANDSHAKE_OPTIONS = (
    "allow_dangerously_skip_permissions",
    "allow_reads",
    "approval_timeout_ms",
    "ask_tools",
    "only_explicit_mcp_servers",
    "output_format",
    "persist_session",
    "plugins",
    "sandbox",
    "settings",
    "store",
    "tenant",
    "wait_for_subagents",
)
# Held to the same rule as the value of a flag.
_HANDSHAKE_WORDS = ("ask_tools", "settings", "store", "tenant")
_RENAMED = {"continue_conversation": "continue", "add_dirs": "additionalDirectories"}
_DEFAULTS = CortexCodeAgentOptions()


def _engine_name(option: str) -> str:
    return _RENAMED.get(option) or camel(option)


def in_our_words(text: str) -> str:
    """The engine's warnings and errors name options as TypeScript does. Rules and paths are left as they are."""
    ours = {_engine_name(name): name for name in vars(_DEFAULTS) if not _engine_name(name).islower()}
    return re.sub(r"[\w/-]+(\([^()]*\))?", lambda match: ours.get(match[0], match[0]), text)


def checked(given: CortexCodeAgentOptions) -> CortexCodeAgentOptions:
    """A copy in which None is the default. It refuses what is wrong in Python's terms; the engine judges the rest."""
    if type(given) is CortexCodeAgentOptions:
        refuse_unknown_options(vars(given))
    options = CortexCodeAgentOptions()
    for name, default in vars(_DEFAULTS).items():
        if (value := getattr(given, name)) is not None:
            setattr(options, name, _checked_value(name, value, default))
    if options.mode not in (None, "cli") or options.api is not None or options.snowflake_sandbox is not None:
        raise InvalidOptionValueError(
            'mode="api", api and snowflake_sandbox run on Snowflake\'s servers, and are not supported. Leave them out.'
        )
    if options.permission_mode is not None:
        check_mode(options.permission_mode, options)
    if options.can_use_tool is not None and not callable(options.can_use_tool):
        raise InvalidOptionValueError("can_use_tool must be a function.")
    if options.can_use_tool and options.permission_prompt_tool_name:
        raise InvalidOptionValueError("Give either can_use_tool or permission_prompt_tool_name, not both.")
    for name, value in _given(options, (*_FLAGS, *_HANDSHAKE_WORDS)).items():
        for item in value if isinstance(value, list) else [value]:
            _word(name, item)
    return options


def _checked_value(name: str, value: Any, default: Any) -> Any:
    is_list = isinstance(value, list | tuple | set | frozenset)
    if (default == [] or name in _FLAGS) and is_list != (default == []):
        raise InvalidOptionValueError(f"{name} must {'not ' if is_list else ''}be a list, and is {value!r}.")
    if isinstance(default, bool) and not isinstance(value, bool):
        raise InvalidOptionValueError(f"{name} must be True or False, and is {value!r}.")
    return list(value) if is_list else value


def check_mode(mode: str, options: CortexCodeAgentOptions) -> None:
    if mode not in _MODE_FLAGS:
        raise InvalidOptionValueError(f"Unknown permission mode {mode!r}. Use one of: {', '.join(_MODE_FLAGS)}.")
    if mode == "bypassPermissions" and options.allow_dangerously_skip_permissions is not True:
        raise InvalidOptionValueError("The mode bypassPermissions needs allow_dangerously_skip_permissions=True.")


def _given(options: CortexCodeAgentOptions, names: Iterable[str]) -> dict[str, Any]:
    """A default is left out, so that a resumed session gets back what it had."""
    values = {name: getattr(options, name) for name in names}
    return {name: value for name, value in values.items() if value != getattr(_DEFAULTS, name)}


def _word(option: str, value: Any) -> str:
    word = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
    if not word.strip() or word.startswith("-") or "\0" in word:
        raise InvalidOptionValueError(f"{option} cannot be {word!r}: a value must not be empty or start with '-'.")
    return word


def flags_of(options: CortexCodeAgentOptions) -> list[str]:
    flags = ["--output-format", "stream-json", "--input-format", "stream-json"]
    for name, value in _given(options, _FLAGS).items():
        if value is True:
            flags.append(_FLAGS[name])
        else:
            for item in value if isinstance(value, list) else [value]:
                flags += [_FLAGS[name], _word(name, item)]
    if options.can_use_tool:
        flags += ["--permission-prompt-tool", "stdio"]
    if options.permission_mode:
        flags += _MODE_FLAGS[options.permission_mode]
    for name, value in options.extra_args.items():
        flags.append(f"--{_word('A name in extra_args', name)}")
        if value is not None:
            flags.append(_word(f"extra_args[{name!r}]", value))
    return flags


def handshake_of(options: CortexCodeAgentOptions, *, flags_sent: bool) -> dict[str, Any]:
    """A caller's own transport starts its engine without our flags, so then the handshake says it all."""
    names = _HANDSHAKE_OPTIONS if flags_sent else (*_HANDSHAKE_OPTIONS, *_FLAGS, "permission_mode")
    further = {_engine_name(name): value for name, value in _given(options, names).items()}
    if isinstance(options.sandbox, dict):
        further["sandbox"] = {camel(name): value for name, value in options.sandbox.items()}
    if not isinstance(options.tools, dict | None):  # a preset means every tool
        further["tools"] = options.tools
    return {
        "systemPrompt": options.system_prompt,
        "appendSystemPrompt": options.append_system_prompt,
        "settingSources": options.setting_sources,
        "agents": options.agents,
        "options": further,
    }
