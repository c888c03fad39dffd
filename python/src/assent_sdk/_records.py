"""What the store and the policy report. Times are milliseconds since the epoch."""

from dataclasses import dataclass, field
from typing import Any, Literal

__all__ = [
    "Access",
    "ApprovalEvent",
    "ApprovalRequest",
    "AuditRecord",
    "AuditedRequest",
    "Ending",
    "Grant",
    "LintFinding",
    "PolicyCheck",
    "ReplayChange",
    "SessionInfo",
    "StoredRequest",
]

Behavior = Literal["allow", "ask", "deny"]


class _Record:
    """Records stand beside plain dicts, such as a call's input and `permission_denials`, so they read like one too."""

    __iter__ = None

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


@dataclass
class Access(_Record):
    """One thing that a call would do, and whether a rule covers it."""

    action: str
    resource: str
    covered: bool
    rule: str | None = None
    source: str | None = None
    note: str | None = None
    real_path: str | None = None
    host: str | None = None
    port: int | None = None
    why: str | None = None
    span: list[int] | None = None
    """Where it stands in a command line, in UTF-16 code units."""


@dataclass
class ApprovalRequest(_Record):
    id: str
    session_id: str
    tool_use_id: str
    tool_name: str
    input: dict[str, Any]
    reason: str
    basis: str
    accesses: list[Access]
    suggestions: list[str]
    task: str
    cwd: str
    created_at: int
    preview: str | None = None
    agent_id: str | None = None
    tenant: str | None = None
    expires_at: int | None = None


@dataclass
class Ending(_Record):
    """How a request ended."""

    outcome: Literal["answered", "granted", "refused", "failed", "expired", "superseded", "interrupted"]
    at: int
    answer: dict[str, Any] | None = None
    by: str | None = None
    reason: str | None = None
    rules: list[str] | None = None


@dataclass
class StoredRequest(_Record):
    request: ApprovalRequest
    ending: Ending | None = None


@dataclass
class ApprovalEvent(_Record):
    type: Literal["requested", "settled"]
    request: ApprovalRequest
    ending: Ending | None = None


@dataclass
class Grant(_Record):
    rule: str
    scope: Literal["session", "project"]
    at: int
    by: str | None = None


@dataclass
class PolicyCheck(_Record):
    behavior: Behavior
    reason: str
    basis: str
    accesses: list[Access]
    suggestions: list[str]
    rule: str | None = None
    source: str | None = None


@dataclass
class LintFinding(_Record):
    kind: str
    list: Behavior
    rule: str
    source: str
    message: str
    intent: str
    line: int | None = None


@dataclass
class SessionInfo(_Record):
    id: str
    cwd: str
    task: str
    status: Literal["idle", "parked", "unfinished", "damaged"]
    created_at: int
    updated_at: int
    tenant: str | None = None


@dataclass
class AuditedRequest(_Record):
    id: str
    resource: str
    requested_at: int
    ending: Ending | None = None


@dataclass
class AuditRecord(_Record):
    """One tool call: what was asked for, who or what decided, and how it went."""

    session_id: str
    tool_use_id: str
    tool_name: str
    input: dict[str, Any]
    mode: str
    outcome: str
    called_at: int
    accesses: list[Access] = field(default_factory=list)
    requests: list[AuditedRequest] = field(default_factory=list)
    changed_input: dict[str, Any] | None = None
    verdict: Behavior | None = None
    basis: str | None = None
    reason: str | None = None
    rule: str | None = None
    source: str | None = None
    by: str | None = None
    agent_id: str | None = None
    started_at: int | None = None
    ended_at: int | None = None


@dataclass
class ReplayChange(_Record):
    record: AuditRecord
    was: Behavior
    now: PolicyCheck
