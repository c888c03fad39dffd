"""A program written for the Cortex Code Agent SDK keeps its imports."""

import asyncio
from typing import Any

from assent_sdk.testing import call, rehearsal
from cortex_code_agent_sdk import AssistantMessage, CortexCodeAgentOptions, CortexCodeSDKClient, TextBlock
from cortex_code_agent_sdk.types import PermissionResultAllow, ToolPermissionContext


async def can_use_tool(tool_name: str, input: dict[str, Any], context: ToolPermissionContext) -> PermissionResultAllow:
    print(tool_name, input["action"], input["resource"])
    return PermissionResultAllow(updated_input=input)


async def main() -> None:
    with rehearsal([call("Bash", {"command": "mkdir build"}), "The folder is there."]) as stage:
        options = CortexCodeAgentOptions(cwd=stage.cwd, env=stage.env, can_use_tool=can_use_tool)
        async with CortexCodeSDKClient(options) as client:
            await client.query("Make a build folder.")
            async for message in client.receive_response():
                if isinstance(message, AssistantMessage):
                    for block in message.content:
                        if isinstance(block, TextBlock):
                            print(block.text)
        assert (stage.cwd / "build").is_dir()


asyncio.run(main())
