"""Sessions: `CortexCodeSDKClient` for a conversation, `query` for one shot."""

from collections.abc import AsyncGenerator, AsyncIterable, Mapping
from contextlib import suppress
from copy import copy
from typing import Any

from ._internal.callbacks import definitions_of, describe_servers
from ._internal.connection import Connection
from ._internal.decode import message_of, record_of
from ._internal.launch import check_mode
from ._mcp import McpServerConfig
from ._messages import Message, ResultMessage
from ._options import AbortEvent, CortexCodeAgentOptions
from ._permissions import PermissionMode
from ._records import Grant
from ._transport import Transport
from .errors import CLIConnectionError, CortexCodeSDKError

__all__ = ["CortexCodeSDKClient", "query"]

Prompt = str | Mapping[str, Any] | AsyncIterable[str | Mapping[str, Any]]


class _Session:
    """A connection, with the prompts that go into it and the event that interrupts them."""

    def __init__(self, options: CortexCodeAgentOptions, transport: Transport | None) -> None:
        self.connection = Connection(options, transport)
        self._abort_event = options.abort_event
        self._watching = self._aborted = False

    async def send(self, prompt: Prompt, session_id: str = "default") -> None:
        if isinstance(prompt, AsyncIterable):
            async for each in prompt:
                await self.send(each, session_id)
            return
        if isinstance(prompt, str):
            prompt = {"message": {"role": "user", "content": prompt}}
        elif not isinstance(prompt, Mapping):
            raise TypeError(f"A prompt is a string, a user message or an async iterable, not {type(prompt).__name__}.")
        await self.connection.send({"type": "user", "session_id": session_id, **prompt})
        self.watch_abort_event()

    async def feed(self, prompt: Prompt, then_close: bool) -> None:
        """For the background, since an iterable may wait for the replies to its own prompts."""
        try:
            await self.send(prompt)
            if then_close:
                await self.connection.request("idle", None)
                self.connection.close_soon()
        except Exception as error:
            self.connection.close_soon(error)

    def watch_abort_event(self) -> None:
        """An event interrupts once. To interrupt a later turn too, it must be cleared before that turn is sent."""
        event = self._abort_event
        if event and not self._watching and not (self._aborted and event.is_set()):
            self._watching = True
            self.connection.run_until_closed(self._interrupt_on, event)

    async def _interrupt_on(self, event: AbortEvent) -> None:
        await event.wait()
        self._watching, self._aborted = False, True
        with suppress(CortexCodeSDKError):
            await self.connection.request("interrupt")


async def query(
    *, prompt: Prompt, options: CortexCodeAgentOptions | None = None, transport: Transport | None = None
) -> AsyncGenerator[Message]:
    """Runs one prompt, or an async iterable of them, and gives the messages. It starts on the first iteration."""
    options = copy(options or CortexCodeAgentOptions())
    options.wait_for_subagents = options.wait_for_subagents is not False
    session = _Session(options, transport)
    connection, single = session.connection, isinstance(prompt, str)
    await connection.open()
    try:
        connection.run_until_closed(session.feed, prompt, not single)
        async for event in connection.events:
            message = message_of(event)
            if isinstance(message, ResultMessage) and single:
                # First, so that a caller who leaves the loop here finds the session free to resume.
                await connection.close()
                yield message
                return
            if message:
                yield message
    finally:
        await connection.close()


class CortexCodeSDKClient:
    """A conversation. Constructing one starts nothing, and any task of the event loop may call its methods."""

    def __init__(self, options: CortexCodeAgentOptions | None = None, transport: Transport | None = None) -> None:
        self.options = options or CortexCodeAgentOptions()
        self._transport = transport
        self._session: _Session | None = None
        self.session_id: str | None = None
        """What `resume` takes. It is set by connecting, and stays after disconnecting."""

    async def connect(self, prompt: Prompt | None = None) -> None:
        """Starts the engine and its session. If there is a prompt, it is sent."""
        if self._session:
            raise CLIConnectionError("Already connected. Call disconnect() first.")
        self._session = session = _Session(self.options, self._transport)
        try:
            await session.connection.open()
            self.session_id = session.connection.server_info.get("session_id")
            if isinstance(prompt, AsyncIterable):
                session.connection.run_until_closed(session.feed, prompt, False)
            elif prompt is not None:
                await session.send(prompt)
        except BaseException:
            if self._session is session:  # another task may have disconnected, and connected anew
                await self.disconnect()
            raise

    async def disconnect(self) -> None:
        """Stops running work and ends the engine. Requests that wait for an answer stay in the store."""
        session, self._session = self._session, None
        if session:
            await session.connection.close()

    async def __aenter__(self) -> CortexCodeSDKClient:
        await self.connect()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.disconnect()

    def __del__(self) -> None:
        if session := getattr(self, "_session", None):
            session.connection.abandon()

    @property
    def _connected(self) -> _Session:
        if self._session is None:
            raise CLIConnectionError("Not connected. Call connect() first, or use `async with`.")
        return self._session

    async def _request(self, subtype: str, **fields: Any) -> dict[str, Any]:
        return await self._connected.connection.request(subtype, **fields)

    @property
    def pid(self) -> int | None:
        """The engine's process id, while connected."""
        return self._session.connection.pid if self._session else None

    async def query(self, prompt: Prompt, session_id: str = "default") -> None:
        """Queues a turn, and returns without waiting for it. A client has one session, whatever `session_id` says."""
        await self._connected.send(prompt, session_id)

    async def receive_messages(self) -> AsyncGenerator[Message]:
        """Every message, until the client disconnects. Leaving the loop keeps the unread ones."""
        async for event in self._connected.connection.events:
            if message := message_of(event):
                yield message

    async def receive_response(self) -> AsyncGenerator[Message]:
        """The messages up to the next `ResultMessage`, which comes last."""
        async for event in self._connected.connection.events:
            if message := message_of(event):
                yield message
                if isinstance(message, ResultMessage):
                    return

    async def interrupt(self) -> None:
        """Ends the running or parked turn. With none, it does nothing."""
        await self._request("interrupt")

    async def set_permission_mode(self, mode: PermissionMode) -> None:
        """Holds for the turns sent after it."""
        check_mode(mode, self.options)
        await self._request("set_permission_mode", mode=mode)

    async def set_model(self, model: str | None = None) -> None:
        """Holds for the turns sent after it. None is the default model."""
        await self._request("set_model", model=model)

    async def stop_task(self, task_id: str) -> None:
        await self._request("stop_task", task_id=task_id)

    async def resume_turn(self) -> None:
        """Queues the rest of a parked or cut-off turn. Read it with `receive_response`."""
        await self._request("resume_turn")
        self._connected.watch_abort_event()

    async def idle(self) -> bool:
        """Waits until nothing more will happen unprompted. True means that `resume_turn` has work."""
        return bool((await self._connected.connection.request("idle", None))["unfinished"])

    async def grants(self) -> list[Grant]:
        """This session's grants and its project's."""
        return [record_of(Grant, grant) for grant in (await self._request("session_grants"))["grants"]]

    async def revoke_grant(self, rule: str) -> bool:
        """Whether the rule had been granted."""
        return bool((await self._request("revoke_session_grant", rule=rule))["revoked"])

    async def get_server_info(self) -> dict[str, Any]:
        """The reply to the handshake: `commands`, `models`, `agents`, `account` and `session_id`."""
        return self._connected.connection.server_info

    async def get_mcp_status(self) -> dict[str, Any]:
        """`{"mcpServers": [...]}`"""
        return await self._request("mcp_status")

    async def set_mcp_servers(self, servers: Mapping[str, McpServerConfig]) -> dict[str, Any]:
        """Replaces the servers that `mcp_servers` gave, and reports `added`, `removed` and `errors`."""
        configs, local = describe_servers(servers)
        self._connected.connection.callbacks.servers.update(local)
        return await self._request("mcp_set_servers", servers=configs, sdkMcpToolDefinitions=definitions_of(local))

    async def toggle_mcp_server(self, server_name: str, enabled: bool) -> None:
        await self._request("mcp_toggle", serverName=server_name, enabled=enabled)

    async def reconnect_mcp_server(self, server_name: str) -> None:
        await self._request("mcp_reconnect", serverName=server_name)
