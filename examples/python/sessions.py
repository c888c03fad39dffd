"""Resume a conversation, fork it, and read both back."""

import asyncio
from dataclasses import replace

from assent_sdk import CortexCodeAgentOptions, UserMessage, fork_session, list_sessions, query, read_session
from assent_sdk.testing import rehearsal


async def main() -> None:
    with rehearsal(["Noted.", "With Postgres, then.", "With SQLite, then."]) as stage:
        options = CortexCodeAgentOptions(cwd=stage.cwd, env=stage.env)
        async for _ in query(prompt="We need a queue.", options=options):
            pass

        [original] = await list_sessions(cwd=stage.cwd, env=stage.env)
        copy = await fork_session(original.id, options)
        for session_id, prompt in [(original.id, "Use Postgres."), (copy, "Use SQLite.")]:
            async for _ in query(prompt=prompt, options=replace(options, resume=session_id)):
                pass
            history = await read_session(session_id, env=stage.env)
            prompts = [message.content for message in history if isinstance(message, UserMessage)]
            print(session_id, prompts)
            assert len(prompts) == 2


asyncio.run(main())
