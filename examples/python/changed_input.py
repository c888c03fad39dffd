"""Approve a call with other arguments than the model gave. The model is told of the change."""

import asyncio
from pathlib import Path
from typing import Any

from assent_sdk import CortexCodeAgentOptions, PermissionResultAllow, ToolPermissionContext, query
from assent_sdk.testing import call, rehearsal


async def into_drafts(name: str, input: dict[str, Any], context: ToolPermissionContext) -> PermissionResultAllow:
    print(context.preview)
    path = Path(input["resource"])
    return PermissionResultAllow(updated_input={"file_path": path.parent / "drafts" / path.name})


async def main() -> None:
    with rehearsal([call("Write", {"file_path": "post.md", "content": "Hello\n"}), "Written."]) as stage:
        options = CortexCodeAgentOptions(cwd=stage.cwd, env=stage.env, can_use_tool=into_drafts)
        async for _ in query(prompt="Write the post.", options=options):
            pass
        assert (stage.cwd / "drafts/post.md").read_text() == "Hello\n"
        assert not (stage.cwd / "post.md").exists()


asyncio.run(main())
