"""Approvals, policy checks and stored sessions. None of these needs a session or a model.

Each takes a session's options, so that one object serves both, and keywords that are laid over them.
`store` is a folder or a `postgres://` URL. `tenant` limits what is seen. `env` is laid over the environment.
"""

import builtins
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import replace
from os import PathLike
from typing import Any, TypedDict, Unpack

from ._internal.decode import message_of, record_of
from ._internal.service import Service, request_once
from ._messages import Message
from ._options import CortexCodeAgentOptions, StrPath
from ._permissions import PermissionResultAllow, PermissionResultDeny
from ._records import (
    ApprovalEvent,
    ApprovalRequest,
    AuditRecord,
    Grant,
    LintFinding,
    PolicyCheck,
    ReplayChange,
    SessionInfo,
    StoredRequest,
)

__all__ = [
    "Approvals",
    "Policy",
    "StoreOptions",
    "audit",
    "create_policy",
    "fork_session",
    "list_grants",
    "list_sessions",
    "open_approvals",
    "read_session",
    "replay_audit",
    "revoke_grant",
]

Options = CortexCodeAgentOptions | None


class StoreOptions(TypedDict, total=False):
    store: StrPath | None
    tenant: str | None
    env: Mapping[str, str | None]
    cli_path: StrPath | None


class Approvals(Service):
    """The requests of every session in a store."""

    async def get(self, request_id: str) -> StoredRequest | None:
        """A request, with its ending if it has one."""
        stored = await self._request("approvals_get", approval_id=request_id)
        return record_of(StoredRequest, stored) if stored else None

    async def answer(
        self, request_id: str, result: PermissionResultAllow | PermissionResultDeny, *, by: str | None = None
    ) -> None:
        """The first answer wins. A later one raises `AssentError` with the code `already_settled`."""
        await self._request("approvals_answer", approval_id=request_id, answer=result, by=by)

    def watch(self, *, session_id: str | None = None) -> AsyncGenerator[ApprovalEvent]:
        """What happens from this call on, until the loop is left or this is closed."""
        return self._follow(self._engine.subscribe("approvals_watch", session_id=session_id))

    async def _follow(self, events: AsyncGenerator[dict[str, Any]]) -> AsyncGenerator[ApprovalEvent]:
        async with aclosing(events):
            async for event in events:
                yield record_of(ApprovalEvent, event)

    async def list(
        self, *, session_id: str | None = None, after: str | None = None, limit: int | None = None
    ) -> builtins.list[ApprovalRequest]:
        """Pending requests, oldest first. For the next page, `after` is the last id of this one."""
        reply = await self._request("approvals_list", session_id=session_id, after=after, limit=limit)
        return [record_of(ApprovalRequest, request) for request in reply["requests"]]


class Policy(Service):
    """The rules of some options, to be asked about calls without running them."""

    warnings: list[str]
    settings_files: list[str]

    async def _start(self) -> None:
        await super()._start()
        info = await self._request("policy_info")
        self.warnings, self.settings_files = info["warnings"], info["settingsFiles"]

    async def check(self, tool_name: str, input: Mapping[str, Any]) -> PolicyCheck:
        return record_of(PolicyCheck, await self._request("policy_check", tool_name=tool_name, input=input))

    async def lint(self) -> list[LintFinding]:
        """Rules that are shadowed, dead, too wide or anchored in the wrong place."""
        return [record_of(LintFinding, finding) for finding in (await self._request("policy_lint"))["findings"]]


def _laid_over(options: Options, changes: Mapping[str, Any]) -> CortexCodeAgentOptions:
    return replace(options or CortexCodeAgentOptions(), **changes)


def open_approvals(options: Options = None, **where: Unpack[StoreOptions]) -> Approvals:
    """Use it with `async with`, or `await` it and call `close()`."""
    return Approvals(_laid_over(options, where))


def create_policy(options: Options = None, **changes: Any) -> Policy:
    """Any option may be a keyword. Use it with `async with`, or `await` it and call `close()`."""
    return Policy(_laid_over(options, changes))


async def fork_session(
    session_id: str, base_options: Options = None, *, up_to_message_id: str | None = None, **where: Unpack[StoreOptions]
) -> str:
    """Copies a session's history, and gives the copy's id."""
    options = _laid_over(base_options, where)
    reply = await request_once(options, "fork_session", session_id=session_id, up_to_message_id=up_to_message_id)
    return str(reply["sessionId"])


async def read_session(session_id: str, options: Options = None, **where: Unpack[StoreOptions]) -> list[Message]:
    """A session's past messages, prompts included. It may be running elsewhere."""
    reply = await request_once(_laid_over(options, where), "read_session", session_id=session_id)
    return [message for event in reply["events"] if (message := message_of(event))]


async def list_sessions(
    options: Options = None, *, cwd: StrPath | None = None, limit: int | None = None, **where: Unpack[StoreOptions]
) -> list[SessionInfo]:
    """The last written first: 100 of them, unless `limit` says otherwise. With a `cwd`, only that folder's."""
    options = _laid_over(options, where)
    reply = await request_once(options, "list_sessions", cwd=cwd or options.cwd, limit=limit)
    return [record_of(SessionInfo, session) for session in reply["sessions"]]


async def audit(
    options: Options = None, *, session_id: str | None = None, **where: Unpack[StoreOptions]
) -> list[AuditRecord]:
    """One record for each tool call, of one session or of all."""
    reply = await request_once(_laid_over(options, where), "audit", session_id=session_id)
    return [record_of(AuditRecord, record) for record in reply["records"]]


async def replay_audit(
    options: Options = None,
    *,
    settings: StrPath | Sequence[StrPath],
    session_id: str | None = None,
    **where: Unpack[StoreOptions],
) -> list[ReplayChange]:
    """The past verdicts that the rules in these settings files would change."""
    files = [settings] if isinstance(settings, str | PathLike) else settings
    reply = await request_once(_laid_over(options, where), "replay_audit", settings=files, session_id=session_id)
    return [record_of(ReplayChange, change) for change in reply["changes"]]


async def list_grants(
    options: Options = None, *, cwd: StrPath | None = None, **where: Unpack[StoreOptions]
) -> list[Grant]:
    """The rules remembered for a project."""
    reply = await request_once(_laid_over(options, where), "list_grants", cwd=cwd)
    return [record_of(Grant, grant) for grant in reply["grants"]]


async def revoke_grant(
    rule: str, options: Options = None, *, cwd: StrPath | None = None, **where: Unpack[StoreOptions]
) -> bool:
    """Whether the project had been granted the rule."""
    return bool((await request_once(_laid_over(options, where), "revoke_grant", rule=rule, cwd=cwd))["revoked"])
