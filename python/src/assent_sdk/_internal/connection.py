"""One conversation with one engine: requests both ways, matched by id, and the events between them."""

import os
from collections.abc import AsyncGenerator, Callable, Coroutine
from itertools import count
from typing import Any

import anyio

from .._options import CortexCodeAgentOptions
from .._transport import Transport
from ..errors import AssentError, CLIConnectionError, CortexCodeSDKError
from .callbacks import Callbacks
from .encode import to_json
from .launch import checked, handshake_of, in_our_words
from .process import ProcessTransport
from .tasks import Cancel, Mailbox, spawn

Json = dict[str, Any]
REPLY_SECONDS = 60
# For a transport that is still connecting when we close. Cancelled half way, it may leave a process behind.
_GRACE_SECONDS = 1


class Connection:
    def __init__(self, options: CortexCodeAgentOptions, transport: Transport | None) -> None:
        options = checked(options)
        self.callbacks = Callbacks(options)
        self.events: Mailbox[Json] = Mailbox()
        """Unbounded, since the engine's requests stand behind its events in the same pipe."""
        self.server_info: Json = {}
        self._options = options
        self._handshake = handshake_of(options, flags_sent=transport is None) | self.callbacks.handshake
        self._transport = transport or ProcessTransport(options)
        self._outgoing: Mailbox[tuple[str, Mailbox[Json] | None]] = Mailbox()
        self._ids = count(1)
        self._replies: dict[str, Mailbox[Json]] = {}
        self._answering: dict[str, Cancel] = {}
        self._background: list[Cancel] = []
        self._connecting = anyio.CancelScope()
        self._started = False
        self._closing = anyio.Event()
        self._closed = anyio.Event()
        self._failure: Exception | None = None

    @property
    def pid(self) -> int | None:
        return getattr(self._transport, "pid", None)

    async def open(self, *, session: bool = True) -> None:
        """Without `session`, the engine needs no model, and serves only the store and the policy."""
        name = "CORTEX_CODE_INITIALIZE_TIMEOUT_MS"
        patience = float(self._options.env.get(name) or os.environ.get(name) or REPLY_SECONDS * 1000) / 1000
        spawn(self._live)
        try:
            # Posted before anything is awaited: another task's prompt must not get ahead of the rules and hooks.
            self.server_info = await self.request("initialize", patience, session=session, **self._handshake)
        except BaseException as error:
            await self.close()
            if isinstance(error, AssentError):
                raise CLIConnectionError(str(error), code=error.code) from None
            raise

    async def close(self) -> None:
        """Returns once the engine has gone, also in a task that is being cancelled."""
        self.close_soon()
        if self._started:
            with anyio.CancelScope(shield=True):
                await self._closed.wait()

    def close_soon(self, failure: Exception | None = None) -> None:
        if self._closing.is_set():
            return
        self._closing.set()
        self._failure = failure
        # Whatever these callbacks do next is no answer: their requests are to stay in the store.
        for request_id in list(self._answering):
            self._withdraw(request_id)
        self._connecting.deadline = anyio.current_time() + _GRACE_SECONDS

    def abandon(self) -> None:
        """For a finalizer, which may run on any thread: the engine is told to stop, and the reader notices."""
        if isinstance(self._transport, ProcessTransport) and not self._closing.is_set():
            self._transport.terminate()

    async def _live(self) -> None:
        """One task opens and closes the transport. A loop on its way out cancels it, and would run no new one."""
        if self._closing.is_set():
            return self._end()
        self._started = True
        try:
            with self._connecting:
                await self._transport.connect()
                self._background += [spawn(self._read), spawn(self._write)]
            await self._closing.wait()
        except Exception as error:
            self.close_soon(error)
        finally:
            self.close_soon()
            with anyio.CancelScope(shield=True):
                await self._shut_down()

    async def _shut_down(self) -> None:
        try:
            await self._transport.close()
        except Exception as error:
            self._failure = self._failure or error
        finally:
            self._end()

    def _end(self) -> None:
        for cancel in self._background:
            cancel()
        self.events.end(self._failure)
        for reply in self._replies.values():
            reply.end(self._gone())
        self._closed.set()

    def _gone(self) -> Exception:
        return self._failure or CLIConnectionError("The connection to the engine is closed.")

    def run_until_closed(self, work: Callable[..., Coroutine[Any, Any, None]], *arguments: Any) -> None:
        self._background.append(spawn(work, *arguments))

    # Lines out. One task writes them all, so that a cancelled caller never leaves half a line.

    def _post(self, message: Json, receipt: Mailbox[Json] | None = None) -> None:
        self._outgoing.put((to_json(message) + "\n", receipt))

    async def _write(self) -> None:
        try:
            async for line, receipt in self._outgoing:
                await self._transport.write(line)
                if receipt:
                    receipt.put({})
        except Exception as error:
            self.close_soon(error)

    def _expect(self) -> tuple[str, Mailbox[Json]]:
        """A place to wait, which fails when the connection ends. The caller removes it from `_replies`."""
        if self._closing.is_set():
            raise self._gone()
        request_id = f"client_{next(self._ids)}"
        self._replies[request_id] = Mailbox()
        return request_id, self._replies[request_id]

    async def send(self, message: Json) -> None:
        """Returns once the line is written."""
        key, receipt = self._expect()
        try:
            self._post(message, receipt)
            await anext(receipt)
        finally:
            del self._replies[key]

    async def request(self, subtype: str, seconds: float | None = REPLY_SECONDS, /, **fields: Any) -> Json:
        request_id, reply = self._expect()
        try:
            self._post(_request(request_id, subtype, fields))
            with anyio.move_on_after(seconds):
                return await anext(reply)
            raise CortexCodeSDKError(f"Control request timeout: {subtype}")
        finally:
            del self._replies[request_id]

    def subscribe(self, subtype: str, /, **fields: Any) -> AsyncGenerator[Json]:
        """Sends a request at once, and gives the events that belong to it until the loop is left or we close."""
        request_id, reports = self._expect()
        self._post(_request(request_id, subtype, fields))

        async def follow() -> AsyncGenerator[Json]:
            try:
                async for report in reports:
                    if "event" not in report:
                        return
                    yield report["event"]
            except CLIConnectionError:
                if self._failure:
                    raise
            finally:
                del self._replies[request_id]
                self._post({"type": "control_cancel_request", "request_id": request_id})

        return follow()

    # Lines in.

    async def _read(self) -> None:
        try:
            async for message in self._transport.read_messages():
                self._route(message)
        except Exception as error:
            self.close_soon(error)
        self.close_soon()

    def _route(self, message: Json) -> None:
        match message.get("type"):
            case "control_request":
                if not self._closing.is_set():
                    request_id = message["request_id"]
                    self._answering[request_id] = spawn(self._answer, request_id, message["request"])
            case "control_cancel_request":
                self._withdraw(message.get("request_id", ""))
            case "control_response":
                self._deliver(message["response"])
            case "approval_event":
                if reports := self._replies.get(message["request_id"]):
                    reports.put(message)
            case _:
                self.events.put(message)

    def _deliver(self, response: Json) -> None:
        # An error with no id is about a prompt, so it goes to whoever waits for that prompt's result.
        request_id = response.get("request_id")
        mailbox = self.events if request_id is None else self._replies.get(request_id)
        if mailbox is None:
            return
        if response["subtype"] == "success":
            mailbox.put(response.get("response") or {})
        else:
            mailbox.put(AssentError(in_our_words(response.get("error", "")), code=response.get("code")))

    def _withdraw(self, request_id: str) -> None:
        if cancel := self._answering.pop(request_id, None):
            cancel()

    async def _answer(self, request_id: str, request: Json) -> None:
        """Each request has a task of its own, so a callback may wait for hours and hold up nothing."""

        def reply(**response: Any) -> None:
            if request_id in self._answering:
                self._post({"type": "control_response", "response": {"request_id": request_id, **response}})

        try:
            reply(subtype="success", response=await self.callbacks.answer(request))
        except Exception as error:
            reply(subtype="error", error=f"{type(error).__name__}: {error}")
        except anyio.get_cancelled_exc_class():
            # Not withdrawn, yet cancelled: something that the callback awaited was.
            reply(subtype="error", error="The callback was cancelled.")
            raise
        finally:
            self._answering.pop(request_id, None)


def _request(request_id: str, subtype: str, fields: Json) -> Json:
    return {"type": "control_request", "request_id": request_id, "request": {"subtype": subtype, **fields}}
