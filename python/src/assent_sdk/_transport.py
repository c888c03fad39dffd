"""The pipe to an engine."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from typing import Any

__all__ = ["Transport"]


class Transport(ABC):
    """Carries the lines of docs/protocol.md. Write one to reach an engine that runs elsewhere."""

    @abstractmethod
    async def connect(self) -> None:
        """Starts or reaches the engine."""

    @abstractmethod
    async def write(self, data: str) -> None:
        """Sends one line, its newline included. Calls never overlap."""

    @abstractmethod
    def read_messages(self) -> AsyncIterator[dict[str, Any]]:
        """Gives each line from the engine, parsed, until it ends."""

    @abstractmethod
    async def close(self) -> None:
        """Stops the engine. It is called once after `connect`, even if that failed or was cancelled."""
