"""Allow one call and deny another. The model reads the denial and goes on."""

import asyncio
from typing import Any

from assent_sdk import (
    CortexCodeAgentOptions,
    PermissionResult,
    PermissionResultAllow,
    PermissionResultDeny,
    ResultMessage,
    ToolPermissionContext,
    query,
)
from assent_sdk.testing import call, rehearsal


async def can_use_tool(name: str, input: dict[str, Any], context: ToolPermissionContext) -> PermissionResult:
    print(f"{name} asks for {input['action']}: {input['resource']}")
    if name == "Bash":
        return PermissionResultDeny(message="Leave the old notes where they are.")
    return PermissionResultAllow()


async def main() -> None:
    script = [
        call("Write", {"file_path": "new.md", "content": "# Notes\n"}),
        call("Bash", {"command": "rm old.md"}),
        "I wrote new.md and kept old.md.",
    ]
    with rehearsal(script, {"old.md": "keep me\n"}) as stage:
        options = CortexCodeAgentOptions(cwd=stage.cwd, env=stage.env, can_use_tool=can_use_tool)
        async for message in query(prompt="Start the notes afresh.", options=options):
            if isinstance(message, ResultMessage):
                print(message.result)
        assert sorted(file.name for file in stage.cwd.iterdir()) == ["new.md", "old.md"]


asyncio.run(main())
