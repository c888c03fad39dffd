import anyio
import pytest

from assent_sdk import HookMatcher, SystemTextMessage
from assent_sdk.testing import call
from support import READ, WRITE, Recorder, allow, bash, next_turn


def specific(**fields):
    return {"hookSpecificOutput": fields}


async def test_every_event_reaches_its_hook(stage):
    hook = Recorder({})
    events = [
        "UserPromptSubmit",
        "PreToolUse",
        "PermissionRequest",
        "Notification",
        "PostToolUse",
        "PostToolUseFailure",
        "SubagentStart",
        "SubagentStop",
        "Stop",
        "PreCompact",
    ]
    task = call("Task", {"subagent_type": "Explore", "description": "Look", "prompt": "Look around"})
    script = [bash("ls"), call("Read", {"file_path": "gone.txt"}), task, "Seen.", "Done.", "A summary."]
    hooks = {event: [HookMatcher(hooks=[hook])] for event in events}
    agent = stage(script, hooks=hooks, can_use_tool=allow, allowed_tools=["Read", "Task"])
    async with agent.client() as client:
        turn = await next_turn(client, "Go.")
        await next_turn(client, "/compact")

    first = {}
    for arguments in hook.calls:
        first.setdefault(arguments[0]["hook_event_name"], arguments)
    assert list(first) == events
    input, tool_use_id, context = first["PreToolUse"]
    assert (input["tool_name"], input["tool_input"]) == ("Bash", {"command": "ls"})
    assert (input["session_id"], input["cwd"]) == (turn.result.session_id, str(agent.cwd))
    assert (tool_use_id, context) == (turn.tool_results[0].tool_use_id, {"signal": None})
    assert (first["UserPromptSubmit"][0]["prompt"], first["UserPromptSubmit"][1]) == ("Go.", None)
    assert first["Notification"][0]["notification_type"] == "permission_prompt"
    assert first["PreCompact"][0]["trigger"] == "manual"
    assert [input["tool_name"] for input in hook.firsts if input["hook_event_name"] == "PostToolUse"] == [
        "Bash",
        "Task",
    ]


async def test_matchers_choose_by_tool_name_and_by_notification_type(stage):
    changes, prompts, others = Recorder({}), Recorder(None), Recorder({})
    hooks = {
        "PreToolUse": [HookMatcher("Write|Edit", [changes])],
        "Notification": [HookMatcher("permission_prompt", [prompts]), HookMatcher("other", [others])],
    }
    await stage([READ, WRITE, "Done."], hooks=hooks, can_use_tool=allow, allowed_tools=["Read"]).run()
    assert ([input["tool_name"] for input in changes.firsts], len(prompts.calls), others.calls) == (["Write"], 1, [])


async def throws(*_):
    raise RuntimeError("broken")


async def hangs(*_):
    await anyio.sleep_forever()


@pytest.mark.parametrize(
    "entry",
    [
        HookMatcher(hooks=[Recorder(specific(permissionDecision="deny"))]),
        HookMatcher(hooks=[Recorder({"decision": "block", "reason": "No"})]),
        HookMatcher(hooks=[Recorder({"continue_": False, "stopReason": "Enough"})]),
        HookMatcher(hooks=[Recorder("deny")]),
        HookMatcher(hooks=[throws]),
        HookMatcher(hooks=[hangs], timeout=0.1),
    ],
    ids=["deny", "block", "halt", "nonsense", "throws", "late"],
)
async def test_pre_tool_use_stops_an_allowed_call(stage, entry):
    agent = stage([WRITE, "Done."], allowed_tools=["Write"], hooks={"PreToolUse": [entry]})
    assert (await agent.run()).tool_results[0].is_error
    assert not agent.has("new.txt")


async def test_hooks_rewrite_settle_and_add_context(stage):
    asked = Recorder()
    hooks = {
        "PreToolUse": [HookMatcher(hooks=[lambda *_: specific(updatedInput={"command": "touch other"})])],
        "PermissionRequest": [HookMatcher(hooks=[Recorder(specific(decision={"behavior": "allow"}))])],
        "PostToolUse": [
            HookMatcher(hooks=[Recorder(specific(additionalContext="Mind the gap") | {"systemMessage": "Hi"})])
        ],
    }
    agent = stage([bash("touch one"), "Done."], hooks=hooks, can_use_tool=asked)
    turn = await agent.run()
    assert (agent.has("one"), agent.has("other"), asked.calls) == (False, True, [])
    assert "Mind the gap" in agent.heard
    assert [message.content for message in turn.of(SystemTextMessage)] == ["Hi"]
