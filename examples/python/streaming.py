"""Print the answer as it is written."""

import asyncio

from assent_sdk import CortexCodeAgentOptions, StreamEvent, query
from assent_sdk.testing import rehearsal


async def main() -> None:
    words = ["Nothing ", "happens ", "without ", "assent.\n"]
    with rehearsal([{"text": words}]) as stage:
        options = CortexCodeAgentOptions(cwd=stage.cwd, env=stage.env, include_partial_messages=True)
        seen = []
        async for message in query(prompt="What is your motto?", options=options):
            if isinstance(message, StreamEvent) and (text := message.event.get("delta", {}).get("text")):
                print(text, end="", flush=True)
                seen.append(text)
        assert seen == words


asyncio.run(main())
