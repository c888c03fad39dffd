"""A reviewer that may only read. It needs no callback: what the rules leave open fails, since nobody can be asked."""

import asyncio

from assent_sdk import CortexCodeAgentOptions, ResultMessage, query
from assent_sdk.testing import call, rehearsal

SOURCE = "def mean(values):\n    return sum(values) / len(values)\n"


async def main() -> None:
    script = [
        call("Bash", {"command": "grep -n len stats.py"}),
        call("Read", {"file_path": ".env"}),
        call("Bash", {"command": "echo '# reviewed' >> stats.py"}),
        "mean() divides by zero for an empty list.",
    ]
    with rehearsal(script, {"stats.py": SOURCE, ".env": "TOKEN=secret\n"}) as stage:
        options = CortexCodeAgentOptions(
            cwd=stage.cwd,
            env=stage.env,
            tools=["Read", "Glob", "Grep", "Bash"],
            allow_reads=True,
            disallowed_tools=["Write(**)"],
        )
        async for message in query(prompt="Review stats.py.", options=options):
            if isinstance(message, ResultMessage):
                print(message.result)
                assert [denial["tool_name"] for denial in message.permission_denials] == ["Read", "Bash"]
        assert (stage.cwd / "stats.py").read_text() == SOURCE


asyncio.run(main())
