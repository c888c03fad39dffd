"""Work in the background, and waiting for it."""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine
from contextvars import copy_context
from typing import Any

import anyio

Cancel = Callable[[], object]

# asyncio holds its tasks only weakly.
_tasks: set[asyncio.Task[None]] = set()


def _forget(task: asyncio.Task[None]) -> None:
    _tasks.discard(task)
    # Ctrl-C or sys.exit() in a callback has already stopped the loop, and needs no second report.
    if not task.cancelled() and isinstance(error := task.exception(), Exception):
        task.get_loop().call_exception_handler({"message": "A task of assent_sdk failed", "exception": error})


def spawn(work: Callable[..., Coroutine[Any, Any, None]], *arguments: Any) -> Cancel:
    """Starts a task that belongs to the event loop, which cancels it on its way out.

    A task group would tie a connection to the task that opened it, and a notebook runs each cell in another.
    """
    if anyio.get_cancelled_exc_class() is asyncio.CancelledError:
        task = asyncio.create_task(work(*arguments))
        _tasks.add(task)
        task.add_done_callback(_forget)
        return task.cancel

    import trio

    scope = anyio.CancelScope()

    async def run() -> None:
        with scope:
            await work(*arguments)

    trio.lowlevel.spawn_system_task(run, context=copy_context())
    return scope.cancel


class Mailbox[Item]:
    """A queue with no bound. A reader that is cancelled loses nothing."""

    def __init__(self) -> None:
        self._items: deque[Item | Exception] = deque()
        self._arrived: anyio.Event | None = None
        self._ended = False
        self._failure: Exception | None = None

    def put(self, item: Item | Exception) -> None:
        """An exception is raised to the one reader who comes to it."""
        self._items.append(item)
        self._wake()

    def end(self, failure: Exception | None = None) -> None:
        """What is already here can still be read. After that, readers stop, or get `failure`."""
        self._ended, self._failure = True, failure
        self._wake()

    def _wake(self) -> None:
        if self._arrived:
            self._arrived.set()
            self._arrived = None

    def __aiter__(self) -> Mailbox[Item]:
        return self

    async def __anext__(self) -> Item:
        while not self._items:
            if self._ended:
                raise self._failure or StopAsyncIteration
            self._arrived = self._arrived or anyio.Event()
            await self._arrived.wait()
        item = self._items.popleft()
        if isinstance(item, Exception):
            raise item
        return item
