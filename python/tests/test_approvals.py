"""The callback, the rules, questions, plans and modes."""

import asyncio

import anyio
import pytest

from assent_sdk import (
    AssistantMessage,
    PermissionResultAllow,
    PermissionResultDeny,
    PermissionRuleValue,
    PermissionUpdate,
    ToolUseBlock,
    list_grants,
    revoke_grant,
)
from assent_sdk.testing import call
from support import BYPASS, READ, WRITE, Recorder, Waiter, bash, next_turn, until

QUESTIONS = [
    {
        "question": "Which one?",
        "header": "Pick",
        "options": [{"label": "Red", "description": "warm"}, {"label": "Blue"}],
    },
    {"question": "And which?", "multiSelect": True, "options": [{"label": "One"}, {"label": "Two"}]},
]
ASK = call("AskUserQuestion", {"questions": QUESTIONS})


def plan(text, **more):
    return call("ExitPlanMode", {"plan": text, **more})


async def test_even_reads_reach_the_callback_with_an_action_and_a_resource(stage):
    asked = Recorder()
    searches = [call("Glob", {"pattern": "*.txt"}), call("Grep", {"pattern": "alpha"})]
    agent = stage([READ, bash("ls"), *searches, WRITE, "Done."], can_use_tool=asked)
    turn = await agent.run()
    assert [(name, input["action"], input["resource"]) for name, input, _ in asked.calls] == [
        ("Read", "file_read", str(agent.cwd / "a.txt")),
        ("Bash", "execute_command", "ls"),
        ("Glob", "file_read", str(agent.cwd)),
        ("Grep", "file_read", str(agent.cwd)),
        ("Write", "file_write", str(agent.cwd / "new.txt")),
    ]
    assert not any(result.is_error for result in turn.tool_results)
    assert (agent.cwd / "new.txt").read_text() == "new\n"

    context = asked.calls[-1][2]
    assert context.signal is None
    assert context.tool_use_id == turn.tool_results[-1].tool_use_id
    assert context.session_id == turn.result.session_id
    assert context.request_id
    assert context.suggestions
    assert "+new" in context.preview
    assert [(access.action, access.covered) for access in context.accesses] == [("file_write", False)]


async def test_a_denial_runs_nothing_and_reaches_the_model(stage):
    agent = stage([WRITE, "Very well."], can_use_tool=Recorder(PermissionResultDeny(message="Not on a Friday")))
    turn = await agent.run()
    assert (turn.result.subtype, turn.tool_results[0].is_error) == ("success", True)
    assert "Not on a Friday" in agent.heard
    assert not agent.has("new.txt")


async def test_a_denial_can_end_the_turn(stage):
    agent = stage([WRITE], can_use_tool=Recorder(PermissionResultDeny(interrupt=True)))
    assert (await agent.run()).result.subtype == "error_during_execution"
    assert len(agent.model.requests) == 1


@pytest.mark.parametrize(
    ("change", "made"),
    [({}, "first"), ({"command": "touch second"}, "second"), ({"resource": "touch second"}, "second")],
)
async def test_updated_input(stage, change, made):
    agent = stage([bash("touch first"), "Done."])
    await agent.run(can_use_tool=lambda name, input, context: PermissionResultAllow(updated_input=input | change))
    assert {file.name for file in agent.cwd.iterdir()} == {"a.txt", made}


async def throws(*_):
    raise KeyError("the reviewer is out")


async def awaits_something_cancelled(*_):
    future = asyncio.get_running_loop().create_future()
    future.cancel()
    await future


@pytest.mark.parametrize(
    ("callback", "cause"),
    [
        (None, "Write"),
        (throws, "the reviewer is out"),
        (awaits_something_cancelled, "cancelled"),
        (Recorder(True), "must return PermissionResultAllow"),
        (Recorder({"behavior": "allow"}), "must return PermissionResultAllow"),
        (Recorder(PermissionResultAllow(updated_input={"content": object()})), "no JSON value"),
        (Recorder(PermissionResultAllow(updated_permissions=[PermissionUpdate("setMode")])), "only allow rules"),
    ],
)
async def test_a_request_that_gets_no_proper_answer_fails(stage, callback, cause):
    warnings = []
    agent = stage([WRITE, "Done."], can_use_tool=callback, stderr=warnings.append)
    turn = await agent.run()
    assert not agent.has("new.txt")
    assert "Permission denied" in agent.heard
    assert [denial["tool_name"] for denial in turn.result.permission_denials] == ["Write"]
    assert cause in "\n".join(warnings)


async def test_rules_settle_calls_before_the_callback(stage):
    asked = Recorder()
    agent = stage(
        [READ, bash("touch a b"), bash("touch no"), bash("touch maybe"), bash("touch c; mkdir d"), "Done."],
        allowed_tools=["Read", "Bash(touch:*)"],
        disallowed_tools=["Bash(touch no)", "Write"],
        ask_tools=["Bash(touch maybe)"],
        can_use_tool=asked,
    )
    turn = await agent.run()
    assert [input["resource"] for _, input, _ in asked.calls] == ["touch maybe", "touch c; mkdir d"]
    assert [bool(result.is_error) for result in turn.tool_results] == [False, False, True, False, False]
    assert not agent.has("no")
    assert "Write" not in agent.model.requests[0]["tools"]


TOUCH = [PermissionRuleValue("Bash", "touch:*")]


@pytest.mark.parametrize(
    ("grant", "scope"),
    [
        ({"remember": {"rules": ["Bash(touch:*)"], "scope": "project"}}, "project"),
        ({"updated_permissions": ["Bash(touch:*)"]}, "session"),
        ({"updated_permissions": [PermissionUpdate("addRules", TOUCH, "allow", destination="session")]}, "session"),
        ({"updated_permissions": [PermissionUpdate("addRules", TOUCH, destination="localSettings")]}, "project"),
    ],
)
async def test_an_allow_can_grant_a_rule(stage, grant, scope):
    asked = Recorder(PermissionResultAllow(**grant))
    agent = stage([bash("touch one"), bash("touch two"), "Done."], can_use_tool=asked)
    async with agent.client() as client:
        await next_turn(client, "Go.")
        assert (len(asked.calls), agent.has("two")) == (1, True)
        assert [(grant.rule, grant.scope) for grant in await client.grants()] == [("Bash(touch:*)", scope)]
        if scope == "project":
            assert await list_grants(cwd=agent.cwd) == await client.grants()
            assert await revoke_grant("Bash(touch:*)", cwd=agent.cwd)
        else:
            assert await client.revoke_grant("Bash(touch:*)")
        assert await client.grants() == []


async def test_a_waiting_callback_holds_up_neither_events_nor_requests_and_an_interrupt_cancels_it(stage):
    waiter = Waiter()
    agent = stage([WRITE, "Again."], can_use_tool=waiter)
    async with agent.client() as client:
        await client.query("Go.")
        await until(lambda: waiter.context)
        async for message in client.receive_messages():
            if isinstance(message, AssistantMessage):
                assert isinstance(message.content[0], ToolUseBlock)
                break
        assert await client.get_mcp_status() == {"mcpServers": []}
        await client.interrupt()
        assert (await next_turn(client)).result.subtype == "error_during_execution"
        await until(lambda: waiter.cancelled)
        assert (await next_turn(client, "And now?")).result.result == "Again."
    assert not agent.has("new.txt")


async def test_callbacks_wait_side_by_side(stage):
    second_asked = anyio.Event()

    async def last_first(name, input, context):
        if input["resource"] == "touch one":
            await second_asked.wait()
        second_asked.set()
        return PermissionResultAllow()

    def script(request):
        last = request["messages"][-1]["content"][-1]
        if last["type"] == "tool_result":
            return "Done."
        if last["text"].startswith("touch"):
            return bash(last["text"])
        tasks = [
            {"subagent_type": "general-purpose", "description": "Touch", "prompt": f"touch {name}"}
            for name in ("one", "two")
        ]
        return {"calls": [{"name": "Task", "input": task} for task in tasks]}

    agent = stage(script, can_use_tool=last_first, allowed_tools=["Task"])
    await agent.run()
    assert agent.has("one")
    assert agent.has("two")


async def test_questions_are_answered_through_updated_input(stage):
    answers = {"Which one?": "Blue", "And which?": "One, Two"}
    asked = Recorder(PermissionResultAllow(updated_input={"questions": QUESTIONS, "answers": answers}))
    agent = stage([ASK, "Thanks."], can_use_tool=asked)
    turn = await agent.run()
    [(name, input, _)] = asked.calls
    first, second = input["questions"]
    assert (name, first["header"], first["multiSelect"], second["multiSelect"]) == (
        "AskUserQuestion",
        "Pick",
        False,
        True,
    )
    assert first["options"][0] == {"label": "Red", "description": "warm", "freeForm": False, "isCancel": False}
    assert "Blue" in str(turn.tool_results[0].content)
    assert "One, Two" in str(turn.tool_results[0].content)


async def test_a_denial_cancels_a_question(stage):
    turn = await stage([ASK, "Never mind."], can_use_tool=Recorder(PermissionResultDeny())).run()
    assert (turn.tool_results[0].is_error, turn.result.subtype) == (True, "success")


async def test_a_question_with_no_callback_is_an_error(stage):
    assert (await stage([ASK]).run()).result.subtype == "error_during_execution"


async def test_plan_review(stage):
    asked = Recorder(
        PermissionResultDeny(message="Add tests"),
        PermissionResultAllow(updated_input={"message": "Be brief"}),
        PermissionResultAllow(),
    )
    first = plan("Rough", question_to_clarify_with_user="Sure?")
    script = [first, WRITE, plan("Fine"), bash("touch now"), "Done.", bash("touch later"), "Done."]
    agent = stage(script, permission_mode="plan", can_use_tool=asked)
    async with agent.client() as client:
        await next_turn(client, "Plan it.")
        await next_turn(client, "More.")
    assert asked.firsts == ["ExitPlanMode", "ExitPlanMode", "Bash", "Bash"]
    assert (asked.calls[0][1]["plan"], asked.calls[0][1]["question"]) == ("Rough", "Sure?")
    assert "Add tests" in agent.heard
    assert "Be brief" in agent.heard
    assert [agent.has(name) for name in ("new.txt", "now", "later")] == [False, True, True]


async def test_auto_accept_plans_approves_plans_and_nothing_else(stage):
    asked = Recorder()
    script = [call("EnterPlanMode", {"reason": "It is large"}), plan("Do it"), WRITE, "Done."]
    agent = stage(script, permission_mode="autoAcceptPlans", can_use_tool=asked)
    await agent.run()
    assert (asked.firsts, agent.has("new.txt")) == (["Write"], True)


async def test_bypass_asks_nothing(stage):
    asked = Recorder()
    agent = stage([WRITE, "Done."], can_use_tool=asked, **BYPASS)
    await agent.run()
    assert (asked.calls, agent.has("new.txt")) == ([], True)


async def test_bypass_needs_its_safety_option(stage):
    agent = stage([])
    with pytest.raises(ValueError, match="allow_dangerously_skip_permissions"):
        await agent.run(permission_mode="bypassPermissions")
    async with agent.client() as client:
        with pytest.raises(ValueError, match="allow_dangerously_skip_permissions"):
            await client.set_permission_mode("bypassPermissions")


async def test_a_mode_holds_for_the_turns_sent_after_it(stage):
    asked = Recorder()
    script = [bash("touch one"), "Done.", bash("touch two"), "Done."]
    agent = stage(script, can_use_tool=asked, allow_dangerously_skip_permissions=True)
    async with agent.client() as client:
        await client.query("One.")
        await client.set_permission_mode("bypassPermissions")
        await client.query("Two.")
        await next_turn(client)
        await next_turn(client)
    assert [input["resource"] for _, input, _ in asked.calls] == ["touch one"]
    assert agent.has("two")
