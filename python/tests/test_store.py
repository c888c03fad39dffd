"""Approvals that wait, stored sessions and policy checks. Only a session is given a model."""

import json

import pytest

from assent_sdk import (
    AssentError,
    AssistantMessage,
    CortexCodeAgentOptions,
    HookMatcher,
    MediaBlock,
    PermissionResultAllow,
    PermissionResultDeny,
    TextBlock,
    UserMessage,
    audit,
    create_policy,
    fork_session,
    list_sessions,
    open_approvals,
    read_session,
    replay_audit,
)
from support import WRITE, Recorder, Waiter, bash, defer, next_turn, until


async def test_defer_answer_resume_and_audit(stage, tmp_path):
    where = {"store": tmp_path / "elsewhere", "tenant": "acme"}
    hooks = {"PreToolUse": [HookMatcher("Write", [Recorder({})])]}
    agent = stage([WRITE, "Done."], hooks=hooks, **where)
    parked = (await agent.run(can_use_tool=defer)).result
    assert (parked.subtype, parked.is_error) == ("approval_pending", False)
    assert [session.status for session in await list_sessions(**where)] == ["parked"]
    assert await list_sessions(**where | {"tenant": "other"}) == []

    async with open_approvals(**where) as approvals:
        [request] = await approvals.list(session_id=parked.session_id)
        assert [request] == parked.pending
        assert (request.tool_name, request.input["content"], request.task) == ("Write", "new\n", "Do it.")
        assert request.tool_use_id
        assert await approvals.list(after=request.id, limit=5) == []
        await approvals.answer(request.id, PermissionResultAllow(updated_input={"content": "mine\n"}), by="dana")
        with pytest.raises(AssentError) as raised:
            await approvals.answer(request.id, PermissionResultDeny())
        assert raised.value.code == "already_settled"
        assert (await approvals.get(request.id)).ending.by == "dana"
        assert await approvals.get("unknown") is None

    async with agent.client(resume=parked.session_id, hooks=None) as client:
        with pytest.raises(AssentError, match="PreToolUse") as raised:
            await client.resume_turn()
        assert raised.value.code == "cannot_resume"
    async with agent.client(resume=parked.session_id) as client:
        assert await client.idle()
        await client.resume_turn()
        assert (await next_turn(client)).result.result == "Done."
        assert not await client.idle()
    assert (agent.cwd / "new.txt").read_text() == "mine\n"

    [record] = await audit(session_id=parked.session_id, **where)
    assert (record.verdict, record.by, record.outcome) == ("ask", "dana", "succeeded")
    assert (record.changed_input["content"], record.requests[0].ending.outcome) == ("mine\n", "answered")
    (tmp_path / "new.json").write_text(json.dumps({"permissions": {"deny": ["Write(new.txt)"]}}))
    [change] = await replay_audit(settings=tmp_path / "new.json", **where)
    assert (change.was, change.now.behavior, change.record.tool_name) == ("ask", "deny", "Write")


async def test_a_sessions_options_name_its_store_to_every_function(stage, tmp_path):
    agent = stage([WRITE], store=tmp_path / "elsewhere", can_use_tool=defer)
    options, parked = agent.options, (await agent.run()).result
    async with open_approvals(options) as approvals:
        [request] = await approvals.list()
    assert (request["id"], request["accesses"][0]["covered"]) == (parked.pending[0].id, False)
    assert [session.id for session in await list_sessions(options)] == [parked.session_id]
    assert await list_sessions(options, store=tmp_path / "empty") == []
    assert [record.tool_name for record in await audit(options)] == ["Write"]
    copy = await fork_session(parked.session_id, store=options.store)
    assert (await read_session(copy, options))[0].content == [TextBlock("Do it.")]
    async with create_policy(options, disallowed_tools=["Bash(rm:*)"]) as policy:
        assert (await policy.check("Bash", {"command": "rm a.txt"})).behavior == "deny"


async def test_a_watcher_answers_for_a_waiting_callback(stage):
    waiter = Waiter()
    agent = stage([WRITE, "Done."], can_use_tool=waiter)
    async with open_approvals() as approvals, agent.client() as client:
        events = approvals.watch()
        assert await approvals.list() == []
        await client.query("Go.")
        requested = await anext(events)
        await until(lambda: waiter.context)
        assert (requested.type, requested.request.id) == ("requested", waiter.context.request_id)
        await approvals.answer(requested.request.id, PermissionResultAllow())
        assert (await anext(events)).ending.answer == {"behavior": "allow"}
        await next_turn(client)
        await until(lambda: waiter.cancelled)
    assert [event async for event in events] == []
    assert agent.has("new.txt")


async def test_what_a_callback_does_after_disconnect_is_no_answer(stage):
    waiter = Waiter()

    async def deny_when_cancelled(*arguments):
        try:
            await waiter(*arguments)
        except BaseException:
            return PermissionResultDeny()

    async with stage([WRITE], can_use_tool=deny_when_cancelled).client() as client:
        await client.query("Go.")
        await until(lambda: waiter.context)
    async with open_approvals() as approvals:
        assert [request.id for request in await approvals.list()] == [waiter.context.request_id]


async def test_a_deadline_denies(stage):
    agent = stage([WRITE, "Too late."], can_use_tool=Waiter(), approval_timeout_ms=50)
    assert (await agent.run()).tool_results[0].is_error


async def test_continue_fork_and_read(stage):
    agent = stage(["First.", "Second.", "Third.", "Fourth."])
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
    first = await agent.run({"message": {"role": "user", "content": [{"type": "text", "text": "One."}, image]}})
    source = first.result.session_id
    assert (await agent.run("Two.", continue_conversation=True)).result.session_id == source

    cut = first.of(AssistantMessage)[0].uuid
    copy = await fork_session(source, up_to_message_id=cut)
    prompt, reply = [each for each in await read_session(copy) if isinstance(each, UserMessage | AssistantMessage)]
    assert prompt.content == [TextBlock("One."), MediaBlock("image", image["source"])]
    assert reply.content == [TextBlock("First.")]

    forked = await agent.run("Three.", resume=source, fork_session=True, resume_session_at=cut)
    assert forked.result.session_id not in (source, copy)
    assert "First." in agent.heard
    assert "Second." not in agent.heard

    await agent.run(persist_session=False)
    assert len(await list_sessions(cwd=agent.cwd)) == 3
    with pytest.raises(AssentError) as raised:
        await read_session("unknown")
    assert raised.value.code == "session_not_found"


async def test_a_resume_keeps_the_rules_that_it_does_not_name(stage):
    agent = stage(["Hello.", bash("touch no"), "Done."], can_use_tool=Recorder())
    first = await agent.run(disallowed_tools=["Bash(touch:*)"])
    await agent.run(resume=first.result.session_id)
    assert not agent.has("no")


async def test_policy_checks(tmp_path):
    rules = {"allowed_tools": ["Bash(npm test:*)", "Bash(git push origin)"], "disallowed_tools": ["Bash(git push:*)"]}
    policy = await create_policy(CortexCodeAgentOptions(cwd=tmp_path, **rules))
    checks = [await policy.check("Bash", {"command": line}) for line in ("npm test", "npm test && make", "git push")]
    assert [check.behavior for check in checks] == ["allow", "ask", "deny"]
    assert [access.covered for access in checks[1].accesses] == [True, False]
    assert checks[2].rule == "Bash(git push:*)"
    assert [(finding.kind, finding.rule) for finding in await policy.lint()] == [("shadowed", "Bash(git push origin)")]
    await policy.close()
    assert await list_sessions() == []

    with pytest.raises(AssentError) as raised:
        await create_policy(CortexCodeAgentOptions(ask_tools=["Bash(rm"]))
    assert raised.value.code == "invalid_rule"
