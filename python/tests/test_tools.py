"""Tools that run in this process."""

from typing import Annotated, Literal, TypedDict

import pytest
from pydantic import BaseModel

from assent_sdk import AssentError, create_sdk_mcp_server, tool
from assent_sdk.testing import call
from support import Recorder, next_turn


def text(value, **more):
    return {"content": [{"type": "text", "text": str(value)}], **more}


@tool("add", "Adds", {"a": int, "b": int}, annotations={"readOnlyHint": True})
async def add(arguments):
    return text(arguments["a"] + arguments["b"])


@tool("refuse", "Refuses", {})
async def refuse(_):
    return text("I will not", is_error=True)


@tool("crash", "Crashes", {})
def crash(_):
    raise OSError("the disk is gone")


SERVER = create_sdk_mcp_server("sums", "2.0.0", [add, refuse, crash])
ADD = call("mcp__my-sums__add", {"a": 40, "b": 2})


async def test_calls_pass_the_gate_and_errors_reach_the_model(stage):
    asked = Recorder()
    script = [ADD, call("mcp__my-sums__refuse", {}), call("mcp__my-sums__crash", {}), "Done."]
    turn = await stage(script, mcp_servers={"my-sums": SERVER}, can_use_tool=asked).run()
    assert (asked.firsts[0], asked.calls[0][1]["arguments"]) == ("mcp__my-sums__add", {"a": 40, "b": 2})
    assert [bool(result.is_error) for result in turn.tool_results] == [False, True, True]
    for result, expected in zip(turn.tool_results, ["42", "I will not", "the disk is gone"], strict=True):
        assert expected in str(result.content)


async def test_only_a_read_only_tool_runs_in_plan_mode(stage):
    script = [ADD, call("mcp__my-sums__refuse", {}), "Done."]
    agent = stage(script, mcp_servers={"my-sums": SERVER}, allowed_tools=["mcp__my-sums"], permission_mode="plan")
    turn = await agent.run()
    assert "42" in str(turn.tool_results[0].content)
    assert "I will not" not in agent.heard


async def test_servers_change_within_a_session(stage):
    agent = stage([ADD, "Done."], mcp_servers={"old": SERVER}, allowed_tools=["mcp__my-sums"])
    async with agent.client() as client:
        [status] = (await client.get_mcp_status())["mcpServers"]
        assert (status["status"], status["config"]) == ("connected", {"type": "sdk", "name": "sums"})
        assert [each["name"] for each in status["tools"]] == ["add", "refuse", "crash"]
        with pytest.raises(AssentError):
            await client.toggle_mcp_server("old", False)
        with pytest.raises(AssentError, match="absent"):
            await client.reconnect_mcp_server("absent")
        assert await client.set_mcp_servers({"my-sums": SERVER}) == {
            "added": ["my-sums"],
            "removed": ["old"],
            "errors": {},
        }
        assert "42" in str((await next_turn(client, "Add.")).tool_results[0].content)


class Where(TypedDict, total=False):
    city: Annotated[str, "In English"]


class Model(BaseModel):
    count: int


def fields(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


@pytest.mark.parametrize(
    ("given", "schema"),
    [
        ({"type": str, "on": bool}, fields(type={"type": "string"}, on={"type": "boolean"})),
        ({"xs": list[float]}, fields(xs={"type": "array", "items": {"type": "number"}})),
        ({"x": Literal["a"] | None}, fields(x={"anyOf": [{"enum": ["a"]}, {"type": "null"}]})),
        ({"type": "object"}, {"type": "object"}),
        (Where, fields(city={"type": "string", "description": "In English"}) | {"required": []}),
        (Model, Model.model_json_schema()),
    ],
)
def test_input_schemas(given, schema):
    made = tool("t", "A tool", given)(print)
    assert (made.name, made.description, made.input_schema, made.handler) == ("t", "A tool", given, print)
    assert create_sdk_mcp_server("s", tools=[made])["instance"].definitions[0]["inputSchema"] == schema


def test_a_server_that_cannot_work_is_refused():
    with pytest.raises(TypeError, match="complex"):
        create_sdk_mcp_server("s", tools=[tool("t", "A tool", {"z": complex})(print)])
    with pytest.raises(ValueError, match="same name"):
        create_sdk_mcp_server("s", tools=[add, add])
