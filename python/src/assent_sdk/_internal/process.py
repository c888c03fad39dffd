"""The engine as a child process."""

import json
import logging
import os
import signal
import sys
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import anyio
lazy from anyio.abc import ByteReceiveStream, Process

from .._options import CortexCodeAgentOptions
from .._transport import Transport
from ..errors import CLIConnectionError, CLIJSONDecodeError, ProcessError
from .launch import flags_of, in_our_words
from .locate import engine_command, refuse_old_node
from .tasks import spawn

_MAX_LINE_BYTES = 256 * 1024 * 1024
_EXIT_SECONDS = 5
_PIPE_ERRORS = (anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)


async def _lines_of(stream: ByteReceiveStream | None, limit: int) -> AsyncIterator[list[bytes]]:
    """The lines that each chunk completes. Each byte is searched once, however long its line is."""
    assert stream is not None
    parts: list[bytes] = []
    size = 0
    with suppress(*_PIPE_ERRORS):
        async for chunk in stream:
            *lines, rest = chunk.split(b"\n")
            if lines:
                lines[0] = b"".join([*parts, lines[0]])
                parts, size = [], 0
            parts.append(rest)
            size += len(rest)
            for index, line in enumerate(lines):
                if len(line) > limit:
                    yield lines[:index]
                    raise _too_long(line, limit)
            yield lines
            if size > limit:
                raise _too_long(b"".join(parts[:2]), limit)
    if size:
        yield [b"".join(parts)]


def _too_long(start: bytes, limit: int) -> CLIJSONDecodeError:
    cause = ValueError(f"it is longer than max_buffer_size, which is {limit} bytes")
    return CLIJSONDecodeError(start[:1000].decode(errors="replace"), cause)


def _parse(line: bytes) -> dict[str, Any]:
    try:
        message = json.loads(line.decode())
        if not isinstance(message, dict):
            raise ValueError("it is no JSON object")
    except (ValueError, RecursionError) as error:
        raise CLIJSONDecodeError(line.decode(errors="replace"), error) from error
    return message


class ProcessTransport(Transport):
    _process: Process

    def __init__(self, options: CortexCodeAgentOptions) -> None:
        self._options = options
        self._last_words: deque[str] = deque(maxlen=20)
        self._stderr_ended = anyio.Event()
        self._closing = False
        self.pid: int | None = None

    async def connect(self) -> None:
        options = self._options
        flags = flags_of(options)
        self._command = engine_command(options)
        if options.cwd is not None and not os.path.isdir(options.cwd):
            raise CLIConnectionError(f"The working directory does not exist: {options.cwd}")
        overlaid = {**os.environ, **options.env}
        try:
            self._process = await anyio.open_process(
                [*self._command, *flags],
                env={name: value for name, value in overlaid.items() if value is not None},
                user=options.user,
                # Ctrl-C is the caller's to handle: it may mean `interrupt()`. If the caller dies, the engine notices.
                start_new_session=True,
            )
        except (OSError, KeyError) as error:  # KeyError: no such user
            raise CLIConnectionError(f"Cannot start the engine {self._command[-1]}: {error}") from error
        self.pid = self._process.pid
        spawn(self._read_stderr)

    async def write(self, data: str) -> None:
        assert self._process.stdin is not None
        # If the engine has gone, the reader says why.
        with suppress(*_PIPE_ERRORS):
            await self._process.stdin.send(data.encode())

    async def read_messages(self) -> AsyncIterator[dict[str, Any]]:
        spoke = False
        async for lines in _lines_of(self._process.stdout, self._options.max_buffer_size or _MAX_LINE_BYTES):
            for line in lines:
                if line and not line.isspace():
                    spoke = True
                    yield _parse(line)
        with anyio.move_on_after(_EXIT_SECONDS):
            await self._stderr_ended.wait()
            await self._process.wait()
        if self._closing:
            return
        if not spoke:
            await anyio.to_thread.run_sync(refuse_old_node, self._command)
        raise ProcessError("The engine ended unexpectedly", self._process.returncode, "\n".join(self._last_words))

    def terminate(self) -> None:
        """On SIGTERM the engine stops its commands, and leaves waiting requests in the store."""
        if self.pid is not None and self._process.returncode is None and not self._closing:
            self._closing = True
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGTERM)

    async def close(self) -> None:
        if self.pid is None:
            return
        self.terminate()
        with anyio.move_on_after(_EXIT_SECONDS):
            try:
                await self._stderr_ended.wait()
            finally:
                await self._process.aclose()  # kills it once the time is up

    async def _read_stderr(self) -> None:
        try:
            async for lines in _lines_of(self._process.stderr, sys.maxsize):
                for line in lines:
                    self._report(in_our_words(line.decode(errors="replace").rstrip("\r")))
        finally:
            self._stderr_ended.set()

    def _report(self, line: str) -> None:
        self._last_words.append(line[:2000])
        logger = logging.getLogger("assent_sdk")
        try:
            (self._options.stderr or logger.warning)(line)
        except Exception:
            logger.exception("The stderr callback failed")
