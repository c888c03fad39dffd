import json
import os
import subprocess
from dataclasses import dataclass, replace

import anyio

from assent_sdk import (
    CortexCodeAgentOptions,
    CortexCodeSDKClient,
    PermissionResultAllow,
    PermissionResultDefer,
    ToolResultBlock,
    UserMessage,
    query,
)
from assent_sdk.testing import call

WRITE = call("Write", {"file_path": "new.txt", "content": "new\n"})
READ = call("Read", {"file_path": "a.txt"})
# It writes its process id, then outlasts any test.
SLEEP = call("Bash", {"command": "echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 600"})
BYPASS = {"permission_mode": "bypassPermissions", "allow_dangerously_skip_permissions": True}


def bash(command):
    return call("Bash", {"command": command})


async def allow(*_):
    return PermissionResultAllow()


async def defer(*_):
    return PermissionResultDefer()


class Recorder:
    """A callback or a hook that keeps its arguments and gives these answers, the last one from then on."""

    def __init__(self, *answers):
        self.answers = answers or [PermissionResultAllow()]
        self.calls = []

    async def __call__(self, *arguments):
        self.calls.append(arguments)
        return self.answers[min(len(self.calls), len(self.answers)) - 1]

    @property
    def firsts(self):
        return [arguments[0] for arguments in self.calls]


class Waiter:
    """A callback that never answers."""

    context = None
    cancelled = False

    async def __call__(self, name, input, context):
        self.context = context
        try:
            await anyio.sleep_forever()
        finally:
            self.cancelled = True


@dataclass
class Turn:
    messages: list

    @property
    def result(self):
        return self.messages[-1]

    def of(self, kind):
        return [message for message in self.messages if isinstance(message, kind)]

    @property
    def tool_results(self):
        blocks = [block for message in self.of(UserMessage) for block in message.content]
        return [block for block in blocks if isinstance(block, ToolResultBlock)]


async def next_turn(client, prompt=None):
    if prompt:
        await client.query(prompt)
    return Turn([message async for message in client.receive_response()])


class Stage:
    def __init__(self, cwd, model, options):
        self.cwd, self.model = cwd, model
        self.options = CortexCodeAgentOptions(cwd=cwd, env=model.env, **options)

    def client(self, **changes):
        return CortexCodeSDKClient(replace(self.options, **changes))

    async def run(self, prompt="Do it.", **changes):
        return Turn([message async for message in query(prompt=prompt, options=replace(self.options, **changes))])

    @property
    def heard(self):
        """All that the model was told in its last request."""
        return json.dumps(self.model.requests[-1]["messages"])

    def has(self, name):
        return (self.cwd / name).exists()

    async def sleeper(self):
        """The process id of SLEEP, once it runs."""
        await until(lambda: self.has("pid"))
        return int((self.cwd / "pid").read_text())


async def until(condition):
    with anyio.fail_after(60):
        while not condition():
            await anyio.sleep(0.02)


def _processes():
    listing = subprocess.run(["ps", "-Aww", "-o", "pid=,ppid=,stat=,args="], capture_output=True, text=True, check=True)
    rows = [line.split(None, 3) for line in listing.stdout.splitlines()]
    return [(int(row[0]), int(row[1]), row[3]) for row in rows if len(row) == 4 and not row[2].startswith("Z")]


def alive(pid):
    return any(pid == other for other, _, _ in _processes())


def engines():
    """The engines that this process has started and that still run."""
    return [pid for pid, parent, command in _processes() if parent == os.getpid() and "--input-format" in command]
