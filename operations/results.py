"""Result types for approvals, rules, the doctor's findings and settings."""

from dataclasses import dataclass
from typing import Any, Literal

Level = Literal["ok", "warning", "problem"]


@dataclass(frozen=True, kw_only=True)
class Approval:
    """A request that waits for a person."""

    id: str
    session: str
    session_name: str
    agent: str
    kind: str  # tool, question or plan.
    tool: str
    risk: str
    summary: str
    input: dict[str, Any]
    options: list[str]  # allow, allow_with_input, answer, deny, deny_with_message, deny_and_stop.
    command: str | None
    cwd: str | None
    paths: list[str]
    diff: str | None
    url: str | None
    plan: str | None
    questions: list[dict[str, Any]]  # Each question has text, choices and multiple.
    reason: str | None
    requested_at: str
    asks_because: str | None = None  # Why the policy did not allow it.
    no_rule_because: str | None = None  # Why `approve --always` can save no rule for it.

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One result of `doctor` or `test_notifications`. It has a fix unless its level is `ok`."""

    check: str
    level: Level
    message: str
    fix: str | None

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True, kw_only=True)
class Rule:
    id: str | None  # None until it is saved.
    effect: str  # allow, ask or deny.
    kind: str  # command, tool, read, edit or fetch.
    pattern: str
    risk: str | None  # The highest risk that an allow rule covers.
    scope: str  # session, repo or everywhere.
    repo: str | None
    session: str | None

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True, kw_only=True)
class RuleCheck:
    """What would happen to a shell command, and why."""

    risk: str
    decision: str
    rule: str | None  # The pattern of the rule that decided, if one did.
    rule_id: str | None
    mode: str
    parts: list[dict[str, str | None]]  # Each part has text, risk, why, decision, rule and rule_id.

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True, kw_only=True)
class RuleImport:
    rules: list[Rule]
    skipped: list[dict[str, str]]  # Each item has entry, file and why.

    def to_dict(self) -> dict[str, Any]:
        return {"rules": [rule.to_dict() for rule in self.rules], "skipped": self.skipped}


@dataclass(frozen=True, kw_only=True)
class RepoSettings:
    """What a repository's `.nucleic.toml` says."""

    path: str
    digest: str
    trusted: bool
    setup: str | None
    teardown: str | None
    check: str | None
    base: str | None

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True, kw_only=True)
class NotificationSettings:
    """The notification settings, for a client that rings its own bell."""

    on: list[str]
    bell: bool

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True, kw_only=True)
class Repository:
    """A repository that Nucleic has been used in."""

    path: str
    name: str
    last_used_at: str | None

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True, kw_only=True)
class Agent:
    """An agent that `run` knows by name."""

    name: str
    installed: bool
    default: bool  # Whether `run` chooses it when no agent is named.
    plan_mode: bool
    fix: str | None  # How to install it, if it is not installed.

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))
