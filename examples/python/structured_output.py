"""Get the final answer as a Pydantic model. An answer that does not fit is sent back. Needs `pip install pydantic`."""

import asyncio
from typing import Literal

from pydantic import BaseModel

from assent_sdk import CortexCodeAgentOptions, ResultMessage, query
from assent_sdk.testing import rehearsal


class Finding(BaseModel):
    file: str
    severity: Literal["low", "high"]


class Review(BaseModel):
    findings: list[Finding]


async def main() -> None:
    script = ['{"findings": [{"file": "db.py"}]}', '{"findings": [{"file": "db.py", "severity": "high"}]}']
    with rehearsal(script) as stage:
        output_format = {"type": "json_schema", "schema": Review.model_json_schema()}
        options = CortexCodeAgentOptions(cwd=stage.cwd, env=stage.env, output_format=output_format)
        async for message in query(prompt="Review the code.", options=options):
            if isinstance(message, ResultMessage):
                review = Review.model_validate(message.structured_output)
        print(review)
        assert review.findings == [Finding(file="db.py", severity="high")]


asyncio.run(main())
