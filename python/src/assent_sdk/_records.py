"""What the store and the policy report. Times are milliseconds since the epoch."""

from __future__ import annotations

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


@dataclass
class Access:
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
class ApprovalRequest:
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
class Ending:
    """How a request ended."""

    outcome: Literal["answered", "granted", "refused", "failed", "expired", "superseded", "interrupted"]
    at: int
    answer: dict[str, Any] | None = None
    by: str | None = None
    reason: str | None = None
    rules: list[str] | None = None


@dataclass
class StoredRequest:
    request: ApprovalRequest
    ending: Ending | None = None


@dataclass
class ApprovalEvent:
    type: Literal["requested", "settled"]
    request: ApprovalRequest
    ending: Ending | None = None


@dataclass
class Grant:
    rule: str
    scope: Literal["session", "project"]
    at: int
    by: str | None = None


@dataclass
class PolicyCheck:
    behavior: Behavior
    reason: str
    basis: str
    accesses: list[Access]
    suggestions: list[str]
    rule: str | None = None
    source: str | None = None


@dataclass
class LintFinding:
    kind: str
    list: Behavior
    rule: str
    source: str
    message: str
    intent: str
    line: int | None = None


@dataclass
class SessionInfo:
    id: str
    cwd: str
    task: str
    status: Literal["idle", "parked", "unfinished", "damaged"]
    created_at: int
    updated_at: int
    tenant: str | None = None


@dataclass
class AuditedRequest:
    id: str
    resource: str
    requested_at: int
    ending: Ending | None = None


@dataclass
class AuditRecord:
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
class ReplayChange:
    record: AuditRecord
    was: Behavior
    now: PolicyCheck
