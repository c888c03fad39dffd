"""Rules settle most calls, a policy explains them beforehand, and an answer can add one."""

import asyncio
from typing import Any

from assent_sdk import CortexCodeAgentOptions, PermissionResultAllow, ToolPermissionContext, create_policy, query
from assent_sdk.testing import call, rehearsal

asked: list[str] = []


async def always(name: str, input: dict[str, Any], context: ToolPermissionContext) -> PermissionResultAllow:
    asked.append(input["resource"])
    return PermissionResultAllow(remember={"rules": context.suggestions[:1], "scope": "session"})


async def main() -> None:
    commands = ["ls", "ls && git push", "touch stamp", "touch stamp"]
    with rehearsal([*(call("Bash", {"command": command}) for command in commands), "Done."]) as stage:
        options = CortexCodeAgentOptions(
            cwd=stage.cwd,
            env=stage.env,
            allowed_tools=["Bash(ls:*)"],
            disallowed_tools=["Bash(git push:*)"],
            can_use_tool=always,
        )
        async with create_policy(options) as policy:
            for command in commands[:3]:
                check = await policy.check("Bash", {"command": command})
                print(f"{check.behavior:5} {command}: {check.reason}")

        async for _ in query(prompt="Stamp the build.", options=options):
            pass
        assert asked == ["touch stamp"]


asyncio.run(main())
