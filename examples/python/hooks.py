"""One hook vetoes a call that a rule allows, and another records what ran."""

import asyncio

from assent_sdk import (
    CortexCodeAgentOptions,
    HookContext,
    HookJSONOutput,
    HookMatcher,
    PostToolUseHookInput,
    PreToolUseHookInput,
    query,
)
from assent_sdk.testing import call, rehearsal

ran: list[str] = []


async def spare_production(input: PreToolUseHookInput, tool_use_id: str | None, context: HookContext) -> HookJSONOutput:
    if "production" not in input["tool_input"]["command"]:
        return {}
    return {"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "Staging only."}}


async def record(input: PostToolUseHookInput, tool_use_id: str | None, context: HookContext) -> HookJSONOutput:
    ran.append(input["tool_input"]["command"])
    return {}


async def main() -> None:
    script = [call("Bash", {"command": "echo production"}), call("Bash", {"command": "echo staging"}), "Deployed."]
    with rehearsal(script) as stage:
        options = CortexCodeAgentOptions(
            cwd=stage.cwd,
            env=stage.env,
            allowed_tools=["Bash(echo:*)"],
            hooks={
                "PreToolUse": [HookMatcher(matcher="Bash", hooks=[spare_production])],
                "PostToolUse": [HookMatcher(hooks=[record])],
            },
        )
        async for _ in query(prompt="Deploy.", options=options):
            pass
        print(ran)
        assert ran == ["echo staging"]


asyncio.run(main())
