"""Send a plan back, then approve the second one. Nothing changes before that."""

import asyncio
from typing import Any

from assent_sdk import (
    CortexCodeAgentOptions,
    PermissionResult,
    PermissionResultAllow,
    PermissionResultDeny,
    ToolPermissionContext,
    query,
)
from assent_sdk.testing import call, rehearsal


async def review(name: str, input: dict[str, Any], context: ToolPermissionContext) -> PermissionResult:
    if name != "ExitPlanMode":
        return PermissionResultAllow()
    print("Plan:", input["plan"])
    if "test" not in input["plan"]:
        return PermissionResultDeny(message="Add a test.")
    return PermissionResultAllow(updated_input={"message": "Keep it small."})


async def main() -> None:
    script = [
        call("ExitPlanMode", {"plan": "Rewrite the parser."}),
        call("ExitPlanMode", {"plan": "Write a test, then rewrite the parser."}),
        call("Write", {"file_path": "test_parser.py", "content": "import parser\n"}),
        "The test is in place.",
    ]
    with rehearsal(script) as stage:
        options = CortexCodeAgentOptions(cwd=stage.cwd, env=stage.env, permission_mode="plan", can_use_tool=review)
        async for _ in query(prompt="Mend the parser.", options=options):
            pass
        assert (stage.cwd / "test_parser.py").exists()


asyncio.run(main())
