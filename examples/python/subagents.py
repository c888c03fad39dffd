"""A subagent has its own context and fewer tools. Its calls come to the same callback."""

import asyncio
from typing import Any

from assent_sdk import (
    AgentDefinition,
    CortexCodeAgentOptions,
    PermissionResultAllow,
    TaskNotificationMessage,
    ToolPermissionContext,
    query,
)
from assent_sdk.testing import call, rehearsal


async def allow(name: str, input: dict[str, Any], context: ToolPermissionContext) -> PermissionResultAllow:
    print("A subagent" if context.agent_id else "The agent", "asks for", name)
    return PermissionResultAllow()


async def main() -> None:
    script = [
        call("Task", {"subagent_type": "scout", "description": "Find the port", "prompt": "Which port do we use?"}),
        call("Grep", {"pattern": "port"}),
        "It is 8080.",
        "The server listens on 8080.",
    ]
    with rehearsal(script, {"server.toml": "port = 8080\n"}) as stage:
        scout = AgentDefinition(description="Finds things", prompt="Search, and report briefly.", tools=["Grep"])
        options = CortexCodeAgentOptions(cwd=stage.cwd, env=stage.env, agents={"scout": scout}, can_use_tool=allow)
        messages = [message async for message in query(prompt="Which port?", options=options)]
        [report] = [message for message in messages if isinstance(message, TaskNotificationMessage)]
        assert (report.status, report.summary) == ("completed", "It is 8080.")


asyncio.run(main())
