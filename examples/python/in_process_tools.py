"""Give the agent a Python function as a tool. Its calls pass the same gate as any other."""

import asyncio
from typing import Any

from assent_sdk import CortexCodeAgentOptions, create_sdk_mcp_server, query, tool
from assent_sdk.testing import call, rehearsal

STOCK = {"bolts": 140}


@tool("count", "How many of a part are in stock", {"part": str}, annotations={"readOnlyHint": True})
async def count(arguments: dict[str, Any]) -> dict[str, Any]:
    print("Looking up", arguments["part"])
    return {"content": [{"type": "text", "text": f"{STOCK.get(arguments['part'], 0)} in stock"}]}


async def main() -> None:
    with rehearsal([call("mcp__stock__count", {"part": "bolts"}), "There are 140 bolts."]) as stage:
        options = CortexCodeAgentOptions(
            cwd=stage.cwd,
            env=stage.env,
            mcp_servers={"stock": create_sdk_mcp_server("stock", tools=[count])},
            allowed_tools=["mcp__stock__count"],
        )
        async for _ in query(prompt="How many bolts are left?", options=options):
            pass
        assert "140 in stock" in str(stage.requests[-1]["messages"][-1])


asyncio.run(main())
