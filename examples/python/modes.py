"""Change the mode between turns: look first, then work."""

import asyncio

from assent_sdk import CortexCodeAgentOptions, CortexCodeSDKClient
from assent_sdk.testing import call, rehearsal


async def main() -> None:
    write = call("Write", {"file_path": "fix.txt", "content": "fixed\n"})
    with rehearsal([write, "I may not change anything yet.", write, "Fixed."]) as stage:
        options = CortexCodeAgentOptions(cwd=stage.cwd, env=stage.env, allowed_tools=["Write"], permission_mode="plan")
        async with CortexCodeSDKClient(options) as client:

            async def changes_the_file(prompt: str) -> bool:
                await client.query(prompt)
                async for _ in client.receive_response():
                    pass
                return (stage.cwd / "fix.txt").exists()

            assert not await changes_the_file("What would you fix?")
            await client.set_permission_mode("default")
            assert await changes_the_file("Fix it.")
            print("Plan mode refused the write that a rule allows. The default mode ran it.")


asyncio.run(main())
