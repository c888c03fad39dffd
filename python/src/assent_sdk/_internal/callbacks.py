"""The caller's functions: how the engine learns of them, and how its requests reach them."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._hooks import HookCallback, HookMatcher
from .._mcp import SdkMcpServer
from .._options import CortexCodeAgentOptions
from .._permissions import PermissionResult, ToolPermissionContext
from ..errors import InvalidOptionValueError
from .decode import record_of

_RESERVED_WORDS = {"continue_": "continue", "async_": "async"}


async def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    result = function(*arguments)
    return await result if inspect.isawaitable(result) else result


def describe_servers(servers: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, SdkMcpServer]]:
    """The configs as the engine takes them, and the servers among them that run here."""
    if not isinstance(servers, Mapping):
        raise InvalidOptionValueError("mcp_servers must be a dict. For a file, use extra_args={'mcp-config': path}.")
    configs, local = dict(servers), {}
    for key, config in servers.items():
        if isinstance(config, Mapping) and config.get("type") == "sdk":
            if not isinstance(config.get("instance"), SdkMcpServer):
                raise InvalidOptionValueError(f"The MCP server {key!r} must come from create_sdk_mcp_server().")
            local[key] = config["instance"]
            configs[key] = {"type": "sdk", "name": config.get("name"), "version": local[key].version}
    return configs, local


def definitions_of(servers: Mapping[str, SdkMcpServer]) -> dict[str, Any]:
    return {key: server.definitions for key, server in servers.items()}


def _is_matcher(entry: object) -> bool:
    return isinstance(entry, HookMatcher) and isinstance(entry.hooks, Sequence) and all(map(callable, entry.hooks))


class Callbacks:
    def __init__(self, options: CortexCodeAgentOptions) -> None:
        self._can_use_tool = options.can_use_tool
        self._hooks: dict[str, HookCallback] = {}
        configs, self.servers = describe_servers(options.mcp_servers)
        hooks = {event: self._declare_all(entries) for event, entries in (options.hooks or {}).items()}
        self.handshake = {
            "sdkManagedPermissions": options.can_use_tool is not None,
            "hooks": hooks or None,
            "mcpServers": configs,
            "sdkMcpServers": list(self.servers),
            "sdkMcpToolDefinitions": definitions_of(self.servers),
        }

    def _declare_all(self, entries: Sequence[HookMatcher]) -> list[dict[str, Any]]:
        if not (isinstance(entries, Sequence) and all(map(_is_matcher, entries))):
            raise InvalidOptionValueError(f"hooks takes lists of HookMatcher(hooks=[function]), not {entries!r}.")
        return [self._declare(entry) for entry in entries]

    def _declare(self, entry: HookMatcher) -> dict[str, Any]:
        added = {f"hook_{len(self._hooks) + index}": hook for index, hook in enumerate(entry.hooks)}
        self._hooks |= added
        return {"matcher": entry.matcher, "timeout": entry.timeout, "hookCallbackIds": list(added)}

    async def answer(self, request: dict[str, Any]) -> Any:
        match request["subtype"]:
            case "can_use_tool":
                return await self._ask(request)
            case "hook_callback":
                return await self._run_hook(request)
            case "mcp_tool_call":
                return {"result": await self._run_tool(request)}
        raise ValueError(f"This client does not know the request {request['subtype']!r}.")

    async def _ask(self, request: dict[str, Any]) -> PermissionResult:
        if self._can_use_tool is None:
            raise ValueError("There is no can_use_tool to ask.")
        context = record_of(
            ToolPermissionContext,
            request,
            suggestions=request.get("permission_suggestions") or [],
            request_id=request.get("approval_id"),
        )
        result = await _call(self._can_use_tool, request["tool_name"], request["input"], context)
        if not isinstance(result, PermissionResult):
            raise TypeError(
                "can_use_tool must return PermissionResultAllow, PermissionResultDeny or PermissionResultDefer, "
                f"not {type(result).__name__}."
            )
        return result

    async def _run_hook(self, request: dict[str, Any]) -> dict[str, Any]:
        hook = self._hooks[request["callback_id"]]
        output = await _call(hook, request["input"], request.get("tool_use_id"), {"signal": None})
        if not isinstance(output, Mapping | None):
            raise TypeError(f"A hook must return a dict, not {type(output).__name__}.")
        return {_RESERVED_WORDS.get(key) or key: value for key, value in (output or {}).items()}

    async def _run_tool(self, request: dict[str, Any]) -> Any:
        tool = self.servers[request["server_name"]].tools[request["tool_name"]]
        return await _call(tool.handler, request["arguments"])
