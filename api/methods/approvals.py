"""The inbox, the rules and the audit ledger."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

from nucleic.api.declaring import operation
from nucleic.api.methods.base import Base, Folder
from nucleic.operations.declarations import AgentsMayNot
from nucleic.store.sessions import listing

if TYPE_CHECKING:
    from datetime import date

    from nucleic.approvals.ledger.results import AuditDay, AuditPurge, AuditRow
    from nucleic.core.risk import Mode, Risk
    from nucleic.operations.results import Approval, Rule, RuleCheck, RuleImport


Scope = Literal["session", "repo", "everywhere"]


class ApprovalMethods(Base):
    @operation("view", "reads")
    def approvals(self, session: str | None = None) -> list[Approval]:
        from nucleic.operations.approvals import inbox

        home = self._caller.home
        folders = listing.current_folders(home) if session is None else [self._folder(session)]
        return inbox.approvals(self._caller, folders, with_cluster=session is None)

    @operation("approve", "by_id", AgentsMayNot("approve a request"), control_when_given=("input",))
    def approve(self, approval: str, *, input: dict[str, Any] | None = None) -> None:
        """The first answer wins. A later one raises with the code `already_answered`."""
        from nucleic.operations.approvals import inbox

        inbox.decide(self._caller, approval, allow=True, input=input)

    @operation("view", "reads")
    def proposed_rules(self, approval: str, *, scope: Scope = "repo") -> list[Rule]:
        """What `approve_always` would save. Empty where no rule can stand for the request."""
        from nucleic.operations.approvals import inbox
        from nucleic.operations.approvals import rules as approvals_rules

        return list(
            map(approvals_rules.public, inbox.proposed_rules(self._caller, approval, scope))
        )

    @operation("control", "by_receipt", AgentsMayNot("approve a request"))
    def approve_always(self, approval: str, *, scope: Scope = "repo") -> list[Rule]:
        """Allows it, saves rules for the like, and settles waiting requests that they cover."""
        from nucleic.operations.approvals import inbox

        return inbox.approve_always(self._caller, approval, scope)

    @operation("approve", "by_id")
    def deny(self, approval: str, *, message: str | None = None, stop: bool = False) -> None:
        from nucleic.operations.approvals import inbox

        inbox.decide(self._caller, approval, allow=False, message=message, stop=stop)

    @operation("approve", "by_id", AgentsMayNot("approve a request"))
    def answer(self, approval: str, *answers: str) -> None:
        """One answer for each of the request's questions."""
        from nucleic.operations.approvals import inbox

        inbox.decide(self._caller, approval, allow=True, answers=answers)

    @operation("view", "reads")
    def rules(self, *, repo: Folder = None, everything: bool = False) -> list[Rule]:
        """Leaves out other repositories' rules, unless `everything`."""
        from nucleic.operations.approvals import rules as approvals_rules

        # A device stands in none of this machine's repositories, so it is shown every rule.
        is_nowhere = repo is None and self._caller.principal.device is not None
        return approvals_rules.rules(self._caller, repo, everything=everything or is_nowhere)

    @operation(
        "control",
        "by_receipt",
        AgentsMayNot("change the rules"),
        host_needs_one_of=("repo", "session", "everywhere"),
    )
    def add_rule(
        self,
        effect: Literal["allow", "ask", "deny"],
        pattern: str,
        *,
        kind: Literal["command", "tool", "read", "edit", "fetch"] = "command",
        risk: Risk | None = None,
        repo: Folder = None,
        session: str | None = None,
        everywhere: bool = False,
    ) -> Rule:
        """For `repo` (the current folder's), or else for one `session` or `everywhere`."""
        from nucleic.operations.approvals import rules as approvals_rules

        return approvals_rules.add(
            self._caller,
            effect,
            kind,
            pattern,
            risk=risk,
            folder=repo,
            session=session,
            everywhere=everywhere,
        )

    @operation("control", "by_receipt", AgentsMayNot("change the rules"))
    def remove_rules(self, *ids: str) -> list[Rule]:
        from nucleic.operations.approvals import rules as approvals_rules

        return approvals_rules.remove(self._caller, ids)

    @operation("control", "by_receipt", AgentsMayNot("change the rules"))
    def import_claude_rules(self, *, repo: Folder = None, dry_run: bool = False) -> RuleImport:
        from nucleic.operations.approvals import rules as approvals_rules

        return approvals_rules.import_claude(self._caller, repo, dry_run=dry_run)

    @operation("control", "reads", host_needs_one_of=("cwd",))
    def check_command(
        self, command: str, *, cwd: Folder = None, approve: Mode | None = None
    ) -> RuleCheck:
        """Judges a shell command as if `cwd` were a session's worktree. Nothing is run."""
        from nucleic.operations.approvals import rules as approvals_rules

        return approvals_rules.check(self._caller, command, cwd, approve)

    @operation("view", "reads", AgentsMayNot("read the audit ledger"))
    def audit_export(
        self,
        *,
        since: str | date | None = None,
        until: str | date | None = None,
        session: str | None = None,
        partial: bool = False,
    ) -> Iterator[AuditRow]:
        """Decisions, oldest first. Days are in UTC, and both ends count.

        Raises if a row cannot be recovered or read. With `partial`, that is only a notice.
        """
        from nucleic.operations.approvals import audit

        return audit.rows(self._caller, since, until, session, partial)

    @operation("view", "reads", AgentsMayNot("read the audit ledger"))
    def audit_summary(
        self,
        *,
        since: str | date | None = None,
        until: str | date | None = None,
        session: str | None = None,
        partial: bool = False,
    ) -> list[AuditDay]:
        """What `audit_export` gives, counted by day."""
        from nucleic.operations.approvals import audit

        return audit.summary(audit.rows(self._caller, since, until, session, partial))

    @operation("control", "by_receipt", AgentsMayNot("purge the audit ledger"), remote="local_only")
    def audit_purge(self, *, before: str | date) -> AuditPurge:
        """Removes the ledger's days before that one, in UTC. Their rows never come back."""
        from nucleic.operations.approvals import audit

        return audit.purge(self._caller, before)
