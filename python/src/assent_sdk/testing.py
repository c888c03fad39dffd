"""A scripted model, for tests and examples that run with no key. The gate and the tools stay real."""

import json
import subprocess
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import IO, Any

from ._internal.locate import find_engine, find_node
from ._options import CortexCodeAgentOptions
from .errors import ProcessError

__all__ = ["ModelRequest", "Rehearsal", "ScriptedModel", "Step", "call", "rehearsal", "scripted_model"]

ModelRequest = dict[str, Any]
"""`system`, `tools` (their names) and `messages`."""

Reply = str | Mapping[str, Any]
Step = Reply | Callable[[ModelRequest], Reply]
"""One reply of the model: text, a dict with any of `text`, `thinking` and `calls`, or a function that gives either."""

# A type checker takes a list that mixes strings and dicts for a list of Collection[str].
Script = Sequence[Step | Collection[str]] | Callable[[ModelRequest], Reply]


def call(name: str, input: Mapping[str, Any]) -> dict[str, Any]:
    """A step that calls one tool."""
    return {"calls": [{"name": name, "input": input}]}


@dataclass
class ScriptedModel:
    url: str
    env: dict[str, str]
    """As the `env` option, it makes a session use this model."""
    requests: list[ModelRequest] = field(default_factory=list)


@dataclass
class Rehearsal:
    cwd: Path
    env: dict[str, str]
    requests: list[ModelRequest]


@contextmanager
def scripted_model(script: Script) -> Iterator[ScriptedModel]:
    """Serves the steps in order on a loopback port. Step functions run in a thread, one at a time."""
    server = Path(__file__).with_name("_mock_model.mjs")
    command = [find_node(), str(server), find_engine(CortexCodeAgentOptions())]
    # In a session of its own, so that Ctrl-C reaches only the program that is being tried.
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True) as process:
        assert process.stdin
        assert process.stdout
        greeting = process.stdout.readline()
        if not greeting:
            raise ProcessError("The scripted model did not start", process.wait())
        model = ScriptedModel(**json.loads(greeting))
        player = Thread(target=_play, args=(script, model, process.stdout, process.stdin), daemon=True)
        player.start()
        try:
            yield model
        finally:
            process.kill()
            player.join(1)


def _play(script: Script, model: ScriptedModel, requests: IO[bytes], replies: IO[bytes]) -> None:
    with suppress(OSError, ValueError), replies:  # the server was stopped in mid-request
        for line in requests:
            model.requests.append(json.loads(line))
            try:
                reply = json.dumps({"step": _next_reply(script, model.requests)})
            except Exception as error:
                reply = json.dumps({"error": f"{type(error).__name__}: {error}"})
            replies.write(reply.encode() + b"\n")
            replies.flush()


def _next_reply(script: Script, requests: list[ModelRequest]) -> object:
    if not callable(script) and len(requests) > len(script):
        raise IndexError(f"The script has {len(script)} steps, and the model was asked for another.")
    step = script if callable(script) else script[len(requests) - 1]
    return step(requests[-1]) if callable(step) else step


@contextmanager
def rehearsal(script: Script, files: Mapping[str, str] | None = None) -> Iterator[Rehearsal]:
    """A scripted model, a workspace with these files and a state folder, all thrown away afterwards."""
    with TemporaryDirectory(prefix="assent-") as folder, scripted_model(script) as model:
        root = Path(folder).resolve()
        cwd = root / "workspace"
        cwd.mkdir()
        for name, content in (files or {}).items():
            (cwd / name).parent.mkdir(parents=True, exist_ok=True)
            (cwd / name).write_text(content, encoding="utf-8")
        state = {"ASSENT_HOME": str(root / "state"), "ASSENT_STORE": ""}
        yield Rehearsal(cwd, model.env | state, model.requests)
