"""An engine with no session, for the store and the policy."""

from collections.abc import Generator
from typing import Any, Self

from .._options import CortexCodeAgentOptions
from ..errors import CLIConnectionError
from .connection import Connection, Json


class Service:
    """Started by `await` or by `async with`. One that is never closed ends when it is dropped, or with its loop."""

    _connection: Connection | None = None

    def __init__(self, options: CortexCodeAgentOptions) -> None:
        self._options = options

    async def _start(self) -> None:
        self._connection = Connection(self._options, None)
        await self._connection.open(session=False)

    @property
    def _engine(self) -> Connection:
        if self._connection is None:
            raise CLIConnectionError(f"This {type(self).__name__} is not open yet. Use `await` or `async with` on it.")
        return self._connection

    async def _request(self, subtype: str, **fields: Any) -> Json:
        # No deadline: reading a large store takes as long as it takes.
        return await self._engine.request(subtype, None, **fields)

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()

    async def __aenter__(self) -> Self:
        try:
            if self._connection is None:
                await self._start()
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    def __del__(self) -> None:
        if self._connection:
            self._connection.abandon()


async def request_once(options: CortexCodeAgentOptions, subtype: str, /, **fields: Any) -> Json:
    async with Service(options) as service:
        return await service._request(subtype, **fields)
