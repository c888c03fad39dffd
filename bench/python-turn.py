"""Turns on either SDK, for bench/python.mjs. Usage: python-turn.py PACKAGE SESSIONS [partials]"""

import asyncio
import importlib
import json
import sys
import time

sdk = importlib.import_module(sys.argv[1])
Options, Client = (
    (sdk.CortexCodeAgentOptions, sdk.CortexCodeSDKClient)
    if sys.argv[1] == "assent_sdk"
    else (sdk.ClaudeAgentOptions, sdk.ClaudeSDKClient)
)
sessions = int(sys.argv[2])
asked = []
reports = []


async def answer(name, input, context):
    asked.append(name)
    if "refused" in input.get("command", ""):
        return sdk.PermissionResultDeny(message="Not that one.")
    return sdk.PermissionResultAllow(updated_input=input)


async def turn():
    options = Options(
        model="claude-sonnet-4-5",
        permission_mode="default",
        allowed_tools=["Read"],
        can_use_tool=answer,
        include_partial_messages="partials" in sys.argv,
    )
    async with Client(options) as client:
        calls = []
        deltas = 0
        began = time.perf_counter()
        await client.query("Go.")
        async for message in client.receive_response():
            if isinstance(message, sdk.UserMessage):
                calls.append(time.perf_counter())
            elif isinstance(message, sdk.types.StreamEvent) and message.event["type"] == "content_block_delta":
                deltas += 1
        report = {
            "result": message.result,
            "calls": len(calls),
            "asked": len(asked),
            "deltas": deltas,
            "turn": (time.perf_counter() - began) * 1000,
            # From the first call's result to the last one's, so that neither side's start counts as a step.
            "step": (calls[-1] - calls[0]) * 1000 / (len(calls) - 1) if len(calls) > 1 else 0,
        }
        reports.append(report)
        if len(reports) == sessions:
            print(json.dumps({**report, "results": [one["result"] for one in reports]}), flush=True)


async def main():
    await asyncio.gather(*(turn() for _ in range(sessions)))


asyncio.run(main())
