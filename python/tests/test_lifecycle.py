"""Starting and stopping. After each test, conftest.py checks that no engine is left."""

import asyncio
import gc
import os
import signal
import sys

import anyio
import pytest

from assent_sdk import (
    AssentError,
    AssistantMessage,
    CLIConnectionError,
    CortexCodeSDKClient,
    ProcessError,
    ResultMessage,
    TaskNotificationMessage,
    TaskStartedMessage,
    open_approvals,
    query,
)
from assent_sdk.testing import call
from support import BYPASS, SLEEP, WRITE, Turn, Waiter, alive, allow, engines, next_turn, until

both_backends = pytest.mark.parametrize("anyio_backend", ["asyncio", "trio"])


def user(text):
    return {"type": "user", "message": {"role": "user", "content": text}}


async def test_nothing_starts_before_it_is_needed():
    client, messages = CortexCodeSDKClient(), query(prompt="Hello")
    assert (engines(), client.pid) == ([], None)
    with pytest.raises(CLIConnectionError, match="Not connected"):
        await client.query("Hello")
    await client.disconnect()
    await messages.aclose()


@both_backends
async def test_each_call_may_run_in_another_task(stage, anyio_backend):
    agent = stage([WRITE, "Done.", "Again."], can_use_tool=allow)
    client = agent.client()

    async def in_a_task(work, *arguments):
        async with anyio.create_task_group() as group:
            group.start_soon(work, *arguments)

    await in_a_task(client.connect)
    assert engines() == [client.pid]
    await in_a_task(client.query, "Go.")
    await in_a_task(next_turn, client)
    await in_a_task(client.disconnect)
    assert (engines(), agent.has("new.txt")) == ([], True)

    await client.connect("Once more.")
    assert (await next_turn(client)).result.result == "Again."
    await client.disconnect()


async def test_a_prompt_from_another_task_never_gets_ahead_of_the_rules(stage):
    agent = stage([WRITE, "Done."], allowed_tools=["Write"], ask_tools=["Write"])
    client = agent.client()
    await asyncio.gather(client.connect(), client.query("Go."))
    result = (await next_turn(client)).result
    await client.disconnect()
    assert (result.result, agent.has("new.txt")) == ("Done.", False)
    assert client.session_id == result.session_id


@both_backends
@pytest.mark.parametrize("ticks", range(1, 6))
async def test_disconnecting_while_another_task_connects_leaves_no_process(anyio_backend, ticks):
    client = CortexCodeSDKClient()

    async def leave():
        for _ in range(ticks):
            await anyio.lowlevel.checkpoint()
        await client.disconnect()

    async with anyio.create_task_group() as group:
        group.start_soon(leave)
        with pytest.raises(CLIConnectionError, match="closed"):
            await client.connect()
    assert engines() == []


async def test_leaving_the_loop_keeps_the_unread_messages(stage):
    async with stage([{"thinking": "Hm.", "text": "Yes."}]).client() as client:
        await client.query("Go.")
        async for _ in client.receive_response():
            break
        assert [type(each) for each in (await next_turn(client)).messages] == [AssistantMessage] * 2 + [ResultMessage]


async def test_receive_messages_ends_with_the_process(stage):
    client = stage(["Done."]).client()
    await client.connect("Go.")
    async for message in client.receive_messages():
        if isinstance(message, ResultMessage):
            await client.disconnect()
    assert message.result == "Done."


@both_backends
async def test_an_iterable_may_wait_for_its_own_results(stage, anyio_backend):
    answered = anyio.Event()

    async def prompts():
        yield user("One.")
        await answered.wait()
        yield user([{"type": "text", "text": "Two."}])

    agent = stage(["First.", WRITE, "Second."], can_use_tool=allow)
    results = []
    async for message in query(prompt=prompts(), options=agent.options):
        if isinstance(message, ResultMessage):
            results.append(message.result)
            answered.set()
    assert (results, agent.has("new.txt")) == (["First.", "Second."], True)


async def test_an_error_in_the_iterable_reaches_the_caller(stage):
    async def prompts():
        yield user("One.")
        raise LookupError("no more")

    with pytest.raises(LookupError, match="no more"):
        await stage(["First."]).run(prompts())


async def test_a_refused_prompt_raises_and_the_session_goes_on(stage):
    async with stage(["Fine."]).client() as client:
        with pytest.raises(AssentError, match="content"):
            await next_turn(client, user(7))
        assert (await next_turn(client, "Go.")).result.result == "Fine."


async def test_query_waits_for_a_background_subagent(stage):
    def script(request):
        if request["messages"][0]["content"][-1]["text"] == "Wait":
            return call("Bash", {"command": "sleep 0.3"}) if len(request["messages"]) == 1 else "The report."
        task = {"subagent_type": "general-purpose", "description": "Wait", "prompt": "Wait", "run_in_background": True}
        return call("Task", task) if len(request["messages"]) == 1 else "Done."

    turn = await stage(script, **BYPASS).run()
    assert [each.status for each in turn.of(TaskNotificationMessage)] == ["completed"]


async def test_stop_task(stage):
    task = call("Task", {"subagent_type": "general-purpose", "description": "Sleep", "prompt": "Sleep"})
    agent = stage([task, SLEEP, "Stopped."], **BYPASS)
    async with agent.client() as client:
        await client.query("Go.")
        await agent.sleeper()
        async for message in client.receive_messages():
            if isinstance(message, TaskStartedMessage):
                await client.stop_task(message.task_id)
                break
        assert [each.status for each in (await next_turn(client)).of(TaskNotificationMessage)] == ["stopped"]


async def test_abort_event_interrupts_one_turn(stage):
    abort = asyncio.Event()
    agent = stage([SLEEP, "Still here."], abort_event=abort, **BYPASS)
    async with agent.client() as client:
        await client.query("Go.")
        sleeper = await agent.sleeper()
        abort.set()
        assert (await next_turn(client)).result.subtype == "error_during_execution"
        await until(lambda: not alive(sleeper))
        assert (await next_turn(client, "Hello?")).result.result == "Still here."


@both_backends
async def test_a_cancel_scope_leaves_no_process(stage, anyio_backend):
    agent = stage([SLEEP], **BYPASS)
    async with anyio.create_task_group() as group:
        group.start_soon(agent.run)
        sleeper = await agent.sleeper()
        group.cancel_scope.cancel()
    assert (engines(), alive(sleeper)) == ([], False)


@pytest.mark.parametrize("seconds", [0, 0.001, 0.02, 0.1])
async def test_cancelling_a_task_while_it_starts_leaves_no_process(stage, seconds):
    task = asyncio.create_task(stage([SLEEP], **BYPASS).run())
    await asyncio.sleep(seconds)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert engines() == []


async def test_leaving_a_query_early_leaves_no_process(stage):
    agent = stage([SLEEP], **BYPASS)
    async for _ in query(prompt="Go.", options=agent.options):
        sleeper = await agent.sleeper()
        break
    await until(lambda: engines() == [] and not alive(sleeper))


# asyncio does not close the pipes of a process whose start it cuts short.
@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize("ticks", range(4))
@pytest.mark.parametrize("phase", ["starting", "left"])
def test_a_loop_that_ends_at_any_moment_leaves_no_process(stage, phase, ticks):
    agent, tasks = stage([SLEEP], **BYPASS), []

    async def main():
        if phase == "starting":
            tasks.append(asyncio.create_task(agent.run()))
        else:
            async for _ in query(prompt="Go.", options=agent.options):
                break
        for _ in range(ticks):
            await asyncio.sleep(0)

    asyncio.run(main())
    gc.collect()
    assert engines() == []


async def test_an_object_that_is_dropped_leaves_no_process():
    assert await (await open_approvals()).list() == []
    await CortexCodeSDKClient().connect()
    gc.collect()
    await until(lambda: engines() == [])


async def test_a_killed_engine_raises_and_cancels_the_callback(stage):
    waiter = Waiter()
    async with stage([WRITE], can_use_tool=waiter).client() as client:
        await client.query("Go.")
        await until(lambda: waiter.context)
        os.kill(client.pid, signal.SIGKILL)
        with pytest.raises(ProcessError) as raised:
            await next_turn(client)
        assert (raised.value.exit_code, waiter.cancelled) == (-signal.SIGKILL, True)
        with pytest.raises(ProcessError):
            await client.interrupt()


async def test_a_callback_may_disconnect(stage):
    async def leave(*_):
        await client.disconnect()
        return await allow()

    agent = stage([WRITE], can_use_tool=leave)
    client = agent.client()
    await client.connect("Go.")
    assert Turn([message async for message in client.receive_messages()]).of(AssistantMessage)
    assert not agent.has("new.txt")


HOST = """
import asyncio, signal, sys
from assent_sdk import *

async def wait(name, input, context):
    if name == "Bash":
        return PermissionResultAllow()
    print(client.pid, flush=True)
    if sys.argv[1] == "returns":
        done.set()
    if sys.argv[1] == "in_callback":
        raise KeyboardInterrupt
    await asyncio.Event().wait()

async def main():
    global client, done
    client, done = CortexCodeSDKClient(CortexCodeAgentOptions(can_use_tool=wait)), asyncio.Event()
    await client.connect("Go.")
    await done.wait()

signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    asyncio.run(main())
except KeyboardInterrupt:
    pass
"""


@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL", "returns", "in_callback"])
async def test_however_the_program_ends_commands_stop_and_requests_stay(stage, ending):
    background = call("Bash", SLEEP["calls"][0]["input"] | {"run_in_background": True})
    started = call("Bash", {"command": "until [ -e pid ]; do sleep 0.02; done"})
    agent = stage([background, started, WRITE])
    command = [sys.executable, "-W", "error", "-c", HOST, ending]
    async with await anyio.open_process(command, cwd=agent.cwd, env=os.environ | agent.model.env) as host:
        engine = int(await host.stdout.receive())
        if ending.startswith("SIG"):
            host.send_signal(getattr(signal, ending))
        assert b"".join([chunk async for chunk in host.stderr]).decode() == ""
    sleeper = await agent.sleeper()
    await until(lambda: not alive(engine) and not alive(sleeper))
    async with open_approvals() as approvals:
        assert [request.tool_name for request in await approvals.list()] == ["Write"]
