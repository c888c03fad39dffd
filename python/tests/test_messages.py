"""The classes, and what the engine's events become."""

import dataclasses
import inspect
import pickle

import pytest

import assent_sdk
import cortex_code_agent_sdk
import cortex_code_agent_sdk.types
from assent_sdk import (
    AgentDefinition,
    AssentError,
    AssistantMessage,
    CLIJSONDecodeError,
    InitSystemMessage,
    PermissionResultDeny,
    ProcessError,
    StreamEvent,
    SystemMessage,
    TaskNotificationMessage,
    TaskProgressMessage,
    TaskStartedMessage,
    TextBlock,
    ThinkingBlock,
    ToolResultBlock,
    ToolUseBlock,
)
from assent_sdk.testing import call
from support import READ, Recorder, allow, next_turn

FIELD_ORDERS = {
    "AssistantMessage": "content model message_id parent_tool_use_id error usage",
    "UserMessage": "content uuid parent_tool_use_id tool_use_result",
    "ResultMessage": "subtype duration_ms duration_api_ms is_error num_turns session_id stop_reason total_cost_usd "
    "usage result structured_output errors permission_denials uuid",
    "SystemMessage": "subtype data",
    "SystemTextMessage": "subtype data content session_id",
    "TaskStartedMessage": "subtype data task_id description uuid session_id tool_use_id task_type",
    "TaskProgressMessage": "subtype data task_id description usage uuid session_id tool_use_id last_tool_name",
    "TaskNotificationMessage": "subtype data task_id status output_file summary uuid session_id tool_use_id usage",
    "InitSystemMessage": "subtype data uuid cwd model tools mcp_servers permission_mode api_key_source agents "
    "slash_commands skills plugins betas output_style",
    "StreamEvent": "uuid session_id event parent_tool_use_id",
    "TextBlock": "text",
    "ThinkingBlock": "thinking signature",
    "ToolUseBlock": "id name input",
    "ToolResultBlock": "tool_use_id content is_error",
    "ToolPermissionContext": "signal suggestions blocked_path decision_reason tool_use_id agent_id",
    "PermissionResultAllow": "behavior updated_input updated_permissions tool_use_id",
    "PermissionResultDeny": "behavior message interrupt tool_use_id",
    "HookMatcher": "matcher hooks timeout",
    "AgentDefinition": "description prompt tools model",
    "CortexCodeAgentOptions": "cwd can_use_tool allowed_tools disallowed_tools permission_mode "
    "allow_dangerously_skip_permissions hooks permission_prompt_tool_name model effort max_turns connection profile "
    "system_prompt append_system_prompt resume session_id continue_conversation fork_session resume_session_at "
    "add_dirs mcp_servers no_mcp output_format include_partial_messages setting_sources plugins agents abort_event "
    "env cli_path extra_args stderr mode tools user max_buffer_size api snowflake_sandbox",
}


@pytest.mark.parametrize(("name", "order"), FIELD_ORDERS.items(), ids=FIELD_ORDERS)
def test_classes_are_mutable_dataclasses_with_this_order_of_fields(name, order):
    names = order.split()
    made = getattr(cortex_code_agent_sdk.types, name)(*names)
    assert [getattr(made, field) for field in names] == names
    assert dataclasses.replace(made) == made
    setattr(made, names[0], "changed")


def test_the_other_import_name_has_the_same_objects():
    names = assent_sdk.__all__
    assert len(names) > 80
    assert [name for name in names if getattr(cortex_code_agent_sdk, name) is not getattr(assent_sdk, name)] == []


@pytest.mark.parametrize("package", ["assent_sdk", "cortex_code_agent_sdk"])
def test_a_star_import_brings_no_module(package):
    names = {}
    exec(f"from {package} import *", names)
    assert "query" in names
    assert [name for name, value in names.items() if inspect.ismodule(value)] == []


def test_blocks_can_be_told_apart_by_their_attributes():
    blocks = [TextBlock(""), ThinkingBlock("", ""), ToolUseBlock("", "", {}), ToolResultBlock("")]
    marks = [[mark for mark in ("text", "thinking", "name", "is_error", "event") if hasattr(b, mark)] for b in blocks]
    assert marks == [["text"], ["thinking"], ["name"], ["is_error"]]
    assert [block.type for block in blocks] == ["text", "thinking", "tool_use", "tool_result"]


@pytest.mark.parametrize(
    "error", [AssentError("no", code="a"), ProcessError("gone", 3, "why"), CLIJSONDecodeError("x", ValueError("y"))]
)
def test_errors_survive_a_trip_between_processes(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), copy.code) == (type(error), str(error), error.code)


async def test_the_messages_of_a_turn(stage):
    step = {"thinking": "Hm.", "text": "Looking.", "calls": [{"id": "c1", **READ["calls"][0]}]}
    agent = stage([step, "It says alpha \u2028 é😀."])
    turn = await agent.run()
    init, thinking, text, use, output, last, result = turn.messages
    assert isinstance(init, InitSystemMessage)
    assert isinstance(init, SystemMessage)
    assert (init.subtype, init.cwd, init.permission_mode) == ("init", str(agent.cwd), "default")
    assert init.data["permissionMode"] == "default"
    assert "Read" in init.tools
    assert thinking.content[0].thinking == "Hm."
    assert text.content == [TextBlock("Looking.")]
    assert use.content == [ToolUseBlock("c1", "Read", {"file_path": "a.txt"})]
    assert (use.model, use.message_id) == (init.model, text.message_id)
    assert output.content[0].tool_use_id == "c1"
    assert "alpha" in str(output.content[0].content)
    assert last.content == [TextBlock(result.result)] == [TextBlock("It says alpha \u2028 é😀.")]
    assert (result.subtype, result.is_error, result.num_turns, result.session_id) == (
        "success",
        False,
        2,
        init.session_id,
    )
    assert (result.permission_denials, result.structured_output, result.usage["output_tokens"]) == ([], None, 10)


async def test_partial_messages(stage):
    turn = await stage([{"text": ["a", "b", "c"]}], include_partial_messages=True).run()
    deltas = [
        each.event["delta"]["text"] for each in turn.of(StreamEvent) if each.event["type"] == "content_block_delta"
    ]
    assert (deltas, turn.result.result) == (["a", "b", "c"], "abc")


async def test_a_subagents_messages(stage):
    task = call("Task", {"subagent_type": "scout", "description": "Look", "prompt": "Read it"})
    scout = AgentDefinition("Looks", "You are a scout.", ["Read", "Bash"], disallowed_tools=["Bash"])
    agent = stage([task, READ, "alpha", "Done."], agents={"scout": scout}, can_use_tool=allow)
    turn = await agent.run()
    [started], [progress], [ended] = map(turn.of, (TaskStartedMessage, TaskProgressMessage, TaskNotificationMessage))
    assert (started.description, progress.last_tool_name, ended.status) == ("Look", "Read", "completed")
    assert {message.parent_tool_use_id for message in turn.of(AssistantMessage)} == {None, started.tool_use_id}
    assert agent.model.requests[1]["tools"] == ["Read"]


async def test_a_failed_turn_is_a_result_and_the_session_goes_on(stage):
    async with stage([{"fail": {"status": 401}}, "Back."]).client() as client:
        turn = await next_turn(client, "One.")
        assert (turn.result.is_error, turn.of(AssistantMessage)[0].error) == (True, "authentication_failed")
        assert turn.result.errors
        assert (await next_turn(client, "Two.")).result.result == "Back."


BIG = "é" + "x" * 50_000_000


async def test_a_50_mb_prompt_and_a_50_mb_reply_pass(stage):
    agent = stage([lambda request: request["messages"][0]["content"][-1]["text"]], persist_session=False)
    turn = await agent.run(BIG)
    # Compared apart from the assertion, so that a failure prints no 50 MB difference.
    intact = [turn.of(AssistantMessage)[0].content[0].text == BIG, turn.result.result == BIG]
    assert intact == [True, True]


async def test_a_50_mb_call_reaches_the_callback(stage):
    asked = Recorder(PermissionResultDeny(interrupt=True))
    server = assent_sdk.create_sdk_mcp_server("s", tools=[assent_sdk.tool("keep", "Keeps", {"text": str})(allow)])
    agent = stage([call("mcp__s__keep", {"text": BIG})], mcp_servers={"s": server}, persist_session=False)
    await agent.run(can_use_tool=asked)
    intact = [input["arguments"]["text"] == BIG for _, input, _ in asked.calls]
    assert intact == [True]


def test_every_public_signature_can_be_inspected():
    public = [getattr(assent_sdk, name) for name in assent_sdk.__all__]
    methods = [member for kind in public if inspect.isclass(kind) for member in vars(kind).values()]
    signatures = {one.__qualname__: inspect.signature(one) for one in public + methods if inspect.isfunction(one)}
    assert signatures["Approvals.list"].return_annotation == list[assent_sdk.ApprovalRequest]
