"""MCP servers, and tools that run in this process."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NotRequired, TypedDict

from ._internal.schema import schema_of

__all__ = [
    "McpHttpServerConfig",
    "McpSSEServerConfig",
    "McpSdkServerConfig",
    "McpServerConfig",
    "McpStdioServerConfig",
    "SdkMcpTool",
    "create_sdk_mcp_server",
    "tool",
]

ToolHandler = Callable[[Any], Awaitable[dict[str, Any]] | dict[str, Any]]


@dataclass
class SdkMcpTool:
    name: str
    description: str
    input_schema: Mapping[str, Any] | type
    handler: ToolHandler
    annotations: Any = None


@dataclass
class SdkMcpServer:
    version: str
    tools: dict[str, SdkMcpTool]
    definitions: list[dict[str, Any]]


class McpStdioServerConfig(TypedDict):
    type: NotRequired[Literal["stdio"]]
    command: str
    args: NotRequired[list[str]]
    env: NotRequired[dict[str, str]]


class McpSSEServerConfig(TypedDict):
    type: Literal["sse"]
    url: str
    headers: NotRequired[dict[str, str]]


class McpHttpServerConfig(TypedDict):
    type: Literal["http"]
    url: str
    headers: NotRequired[dict[str, str]]


class McpSdkServerConfig(TypedDict):
    type: Literal["sdk"]
    name: str
    instance: SdkMcpServer


McpServerConfig = McpStdioServerConfig | McpSSEServerConfig | McpHttpServerConfig | McpSdkServerConfig


def tool(
    name: str, description: str, input_schema: Mapping[str, Any] | type, annotations: Any = None
) -> Callable[[ToolHandler], SdkMcpTool]:
    """Makes a tool of a function that takes the arguments as a dict and returns `{"content": [...]}`.

    `input_schema` is a JSON Schema, a dict of types such as `{"city": str}`, a `TypedDict` or a Pydantic model.
    With `annotations={"readOnlyHint": True}` the tool may run in plan mode.
    """
    return lambda handler: SdkMcpTool(name, description, input_schema, handler, annotations)


def create_sdk_mcp_server(
    name: str, version: str = "1.0.0", tools: list[SdkMcpTool] | None = None
) -> McpSdkServerConfig:
    """Groups tools into an entry for `mcp_servers`. The model knows each as `mcp__<key>__<tool>`."""
    tools = tools or []
    server = SdkMcpServer(version, {each.name: each for each in tools}, [_definition_of(each) for each in tools])
    if len(server.tools) < len(tools):
        raise ValueError(f"Two tools of the server {name!r} have the same name.")
    return {"type": "sdk", "name": name, "instance": server}


def _definition_of(tool: SdkMcpTool) -> dict[str, Any]:
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": schema_of(tool.input_schema),
        "annotations": tool.annotations,
    }
