"""Plays a turn of list.mjs, from standard input, through the Python package. Prints what it saw."""

import asyncio
import json
import re
import sys
from time import perf_counter

import assent_sdk as sdk

turn = json.load(sys.stdin)
answers = iter(turn["answers"])
seen = {"asked": 0, "hooked": 0, "deltas": 0, "outputs": [], "stall": 0}


def in_snake_case(fields):
    return {re.sub("(?=[A-Z])", "_", name).lower(): value for name, value in fields.items()}


async def answer(_tool, _input, context):
    seen["asked"] += 1
    seen["preview"] = context.preview
    given = next(answers, {"behavior": "allow"})
    kind = sdk.PermissionResultAllow if given["behavior"] == "allow" else sdk.PermissionResultDeny
    return kind(**in_snake_case(given))


async def hook(*_):
    seen["hooked"] += 1


@sdk.tool("proof", "Proves a call.", {"n": float})
async def proof(arguments):
    return {"content": [{"type": "text", "text": f"content-{arguments['n']}.{'x' * turn['toolPadding']}"}]}


def hear(message):
    match message:
        case sdk.StreamEvent(event={"delta": {"type": "text_delta"}}):
            seen["deltas"] += 1
        case sdk.UserMessage(content=[block, *_]):
            seen["outputs"].append(block.content)
        case sdk.ResultMessage():
            seen.update(result=message.result or str(message.errors), structured=message.structured_output)


async def watch_stalls():
    while "ms" not in seen:
        tick = perf_counter()
        await asyncio.sleep(0.001)
        seen["stall"] = max(seen["stall"], 1000 * (perf_counter() - tick))


async def main():
    options = sdk.CortexCodeAgentOptions(
        **in_snake_case(turn["options"]),
        can_use_tool=answer,
        hooks={event: [sdk.HookMatcher(hooks=[hook])] for event in turn["hooks"]},
        mcp_servers={"bench": sdk.create_sdk_mcp_server("bench", tools=[proof])} if "toolPadding" in turn else {},
    )
    async with sdk.CortexCodeSDKClient(options) as client:
        watching = asyncio.create_task(watch_stalls())
        began = perf_counter()
        await client.query(turn["prompt"])
        async for message in client.receive_response():
            hear(message)
        seen["ms"] = 1000 * (perf_counter() - began)
        await watching
        seen["grants"] = len(await client.grants())
    print(json.dumps(seen))


asyncio.run(main())
