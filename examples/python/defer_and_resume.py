"""Park a turn, answer its request later, and carry on. Each of the three steps may be another program."""

import asyncio

from assent_sdk import (
    CortexCodeAgentOptions,
    CortexCodeSDKClient,
    PermissionResultAllow,
    PermissionResultDefer,
    ResultMessage,
    audit,
    open_approvals,
    query,
)
from assent_sdk.testing import call, rehearsal


async def main() -> None:
    with rehearsal([call("Bash", {"command": "touch released"}), "Released."]) as stage:
        options = CortexCodeAgentOptions(cwd=stage.cwd, env=stage.env, can_use_tool=lambda *_: PermissionResultDefer())
        async for message in query(prompt="Release it.", options=options):
            if isinstance(message, ResultMessage):
                assert message.subtype == "approval_pending"

        async with open_approvals(env=stage.env) as approvals:
            [request] = await approvals.list()
            print("Waiting:", request.input["resource"])
            await approvals.answer(request.id, PermissionResultAllow(), by="dana")

        async with CortexCodeSDKClient(CortexCodeAgentOptions(resume=request.session_id, env=stage.env)) as client:
            await client.resume_turn()
            async for message in client.receive_response():
                if isinstance(message, ResultMessage):
                    print(message.result)

        [record] = await audit(env=stage.env)
        assert (record.by, record.outcome) == ("dana", "succeeded")


asyncio.run(main())
