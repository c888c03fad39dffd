"""A reviewer that may only read. It has no tool that changes anything, so no settings file or grant can widen it."""

import asyncio

from assent_sdk import CortexCodeAgentOptions, ResultMessage, query
from assent_sdk.testing import call, rehearsal

SOURCE = "def mean(values):\n    return sum(values) / len(values)\n"


async def main() -> None:
    script = [
        call("Grep", {"pattern": "len"}),
        call("Read", {"file_path": ".env"}),
        call("Bash", {"command": "echo '# reviewed' >> stats.py"}),
        "mean() divides by zero for an empty list.",
    ]
    with rehearsal(script, {"stats.py": SOURCE, ".env": "TOKEN=secret\n"}) as stage:
        options = CortexCodeAgentOptions(
            cwd=stage.cwd,
            env=stage.env,
            tools=["Read", "Glob", "Grep"],
            allow_reads=True,
        )
        async for message in query(prompt="Review stats.py.", options=options):
            if isinstance(message, ResultMessage):
                print(message.result)
                assert message.permission_denials[0]["tool_input"] == {"file_path": ".env"}
        assert (stage.cwd / "stats.py").read_text() == SOURCE


asyncio.run(main())
