"""Answer the agent's questions."""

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


async def answer(name: str, input: dict[str, Any], context: ToolPermissionContext) -> PermissionResult:
    if name != "AskUserQuestion":
        return PermissionResultDeny(message="Only questions, please.")
    answers = {}
    for question in input["questions"]:
        labels = [option["label"] for option in question["options"]]
        answers[question["question"]] = ", ".join(labels) if question["multiSelect"] else labels[0]
    print(answers)
    return PermissionResultAllow(updated_input={"questions": input["questions"], "answers": answers})


async def main() -> None:
    questions = [
        {"question": "Which database?", "options": [{"label": "Postgres"}, {"label": "SQLite"}]},
        {"question": "Which checks?", "multiSelect": True, "options": [{"label": "lint"}, {"label": "types"}]},
    ]
    with rehearsal([call("AskUserQuestion", {"questions": questions}), "Postgres it is."]) as stage:
        options = CortexCodeAgentOptions(cwd=stage.cwd, env=stage.env, can_use_tool=answer)
        async for _ in query(prompt="Set up the project.", options=options):
            pass
        assert "lint, types" in str(stage.requests[-1]["messages"][-1])


asyncio.run(main())
