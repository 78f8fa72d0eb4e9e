"""`Client`. Each operation imports its module when first used, so that listing stays quick."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from nucleic.api import finding
from nucleic.api.capture_results import ExportedFixture
from nucleic.api.context import Caller
from nucleic.api.merge_results import MergeResult, PullRequest, Strategy
from nucleic.api.removal_results import Removal
from nucleic.api.results import Approval, Finding, RepoSettings, Rule, RuleCheck, RuleImport
from nucleic.core.info import ServiceStatus, Session
from nucleic.store import listing
from nucleic.store.home import Home, SessionFolder
from nucleic.store.merge_queue import has_abandoned_intent
from nucleic.store.orphans import Orphan, find_orphans

if TYPE_CHECKING:
    from datetime import date

    from nucleic.api.following import Follower
    from nucleic.api.report_results import Report
    from nucleic.api.review_results import Conflict, Diff, Rewind
    from nucleic.approvals.ledger_types import AuditDay, AuditPurge, AuditRow
    from nucleic.core.records import Record
    from nucleic.core.risk import Mode, OnAsk, Risk
    from nucleic.diagnostics.metric_types import Metrics
    from nucleic.diagnostics.trace_types import Trace
    from nucleic.supervisor.results import LoginService

Folder = str | os.PathLike[str] | None
Scope = Literal["session", "repo", "everywhere"]


class Client:
    """Everything that the `nucleic` command can do. One client may be shared between threads.

    `session` is always a name or an id. A method that changes something starts the service if
    need be, and returns once the change is on disk. Failures raise `NucleicError`.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        env: Mapping[str, str] | None = None,
        on_notice: Callable[[str], None] | None = None,
    ) -> None:
        """`env` is what new sessions get. `on_notice` hears what a person should be told."""
        env = dict(os.environ if env is None else env)
        located = Home.locate(env) if home is None else Home.at(home)
        self._caller = Caller(located, env, on_notice or (lambda _text: None))

    def run(
        self,
        prompt: str,
        *,
        agent: str | None = None,
        name: str | None = None,
        group: str | None = None,
        repo: str | os.PathLike[str] | None = None,
        base: str | None = None,
        model: str | None = None,
        agent_args: Sequence[str] = (),
        approve: Mode | None = None,
        on_ask: OnAsk = "wait",
        plan: bool = False,
        verbose: bool = False,
        worktree: bool = True,
        setup: bool = True,
        resume_on_limit: bool = False,
        capture: bool | None = None,
        command_id: str | None = None,
    ) -> Session:
        """Returns once the worktree exists. Calls with one `command_id` make one session."""
        from nucleic.api import starting

        wish = starting.Wish(
            prompt=prompt,
            agent=agent,
            name=name,
            group=group,
            repo=repo,
            base=base,
            model=model,
            agent_args=agent_args,
            approve=approve,
            on_ask=on_ask,
            plan=plan,
            verbose=verbose,
            worktree=worktree,
            setup=setup,
            resume_on_limit=resume_on_limit,
            capture=capture,
        )
        return starting.run(self._caller, wish, command_id)

    def sessions(
        self,
        *,
        archived: bool = False,
        status: str | None = None,
        repo: str | os.PathLike[str] | None = None,
        group: str | None = None,
    ) -> list[Session]:
        """Those that need a person come first. Long texts are cut; `session` has them whole."""
        self._reconcile_landings()
        return finding.sessions(
            self._caller, archived=archived, status=status, repo=repo, group=group
        )

    def session(self, session: str, *, brief: bool = False) -> Session:
        """With `brief`, long texts are cut as in `sessions` and `conflicts` is left empty."""
        self._reconcile_landings()
        if brief:
            return listing.session(self._caller.home, self._folder(session))
        from nucleic.api import reading

        return reading.session_in_full(self._caller, self._folder(session))

    def resolve(self, session: str, *, prefix: bool = False) -> str:
        """The session's id. With `prefix`, the start of a name or id will do if it is unique."""
        return finding.folder_of(self._caller, session, prefix=prefix).id

    def events(self, session: str, *, since: int = 0, last: int | None = None) -> Iterator[Record]:
        """The stored events after seq `since`; at most the `last` ones."""
        from nucleic.api import reading

        folder = self._folder(session)
        return reading.events(folder, reading.start_after(folder, since, last))

    def follow(self, session: str, *, since: int = 0, last: int | None = None) -> Follower:
        """As `events`, and then each new one as it comes."""
        from nucleic.api import following, reading

        folder = self._folder(session)
        return following.follow(self._caller, folder, reading.start_after(folder, since, last))

    def session_at(self, session: str, seq: int | None = None) -> Session:
        """As it stood after event `seq`, folded anew from the transcript's first row."""
        from nucleic.api import replaying

        return replaying.session_at(self._folder(session), seq)

    def replay(
        self, session: str, *, until: int | None = None, raw: bool = False
    ) -> Iterator[Record]:
        """The events up to seq `until`. With `raw`, each `line` keeps its `private` member."""
        from nucleic.api import replaying

        return replaying.replay(self._folder(session), until, raw=raw)

    def trace(self, session: str, *, turn: int | None = None) -> Trace:
        """Where its time went, in all or in one turn."""
        from nucleic.api import tracing

        return tracing.trace(self._folder(session), turn)

    def wait_for_reply(self, session: str) -> Session:
        """As `wait`, but returns as soon as only the last turn's checkpoint is left to do."""
        from nucleic.api import replies

        return replies.wait_for_reply(self._caller, self._folder(session))

    def reply(self, session: str) -> str | None:
        """What the agent said in its latest turn, after its last tool call."""
        from nucleic.api import reading

        return reading.reply(self._folder(session))

    def wait(
        self,
        *sessions: str,
        first: bool = False,
        through_approvals: bool = False,
        timeout_s: float | None = None,
    ) -> list[Session]:
        """Until all of them (or the `first`) need a person or have ended. Returns those."""
        from nucleic.api import waiting

        folders = [self._folder(session) for session in sessions]
        return waiting.wait(
            self._caller,
            folders,
            first=first,
            through_approvals=through_approvals,
            timeout_s=timeout_s,
        )

    def send(
        self,
        session: str,
        text: str,
        *,
        delivery: Literal["queue", "steer", "interrupt"] = "queue",
        command_id: str | None = None,
    ) -> Session:
        """Calls with one `command_id` send one prompt."""
        from nucleic.api import steering

        return steering.send(self._caller, self._folder(session), text, delivery, command_id)

    def interrupt(self, session: str) -> Session:
        """Ends the turn, and holds the queue until the next `send` or `resume`."""
        from nucleic.api import steering

        return steering.interrupt(self._caller, self._folder(session))

    def kill(self, session: str) -> Session:
        """Ends the session's processes. Its worktree, queue and conversation are kept."""
        from nucleic.api import steering

        return steering.kill(self._caller, self._folder(session))

    def resume(self, session: str) -> Session:
        """Goes on with what was cut off, then with the queue. Otherwise it changes nothing."""
        from nucleic.api import steering

        return steering.resume(self._caller, self._folder(session))

    def configure(
        self,
        session: str,
        *,
        approve: Mode | None = None,
        on_ask: OnAsk | None = None,
        model: str | None = None,
        verbose: bool | None = None,
    ) -> Session:
        """A new mode also settles waiting requests. A new model is used from the next turn."""
        from nucleic.api import rights

        folder = self._folder(session)
        return rights.configure(self._caller, folder, approve, on_ask, model, verbose)

    def set_capture(self, session: str, on: bool) -> Session:
        """On counts from the next turn, and off at once. Either overrides config.toml."""
        from nucleic.api import capturing

        return capturing.set_capture(self._caller, self._folder(session), on)

    def export_capture(self, session: str, output: Folder = None) -> list[ExportedFixture]:
        """Writes a scrubbed fixture for each captured agent process. It needs no service."""
        from nucleic.api import capturing

        return capturing.export(self._folder(session), output)

    def approvals(self, session: str | None = None) -> list[Approval]:
        from nucleic.api import deciding

        everyone = session is None
        folders = self._caller.home.session_folders() if everyone else [self._folder(session or "")]
        return deciding.approvals(self._caller, folders)

    def approve(self, approval: str, *, input: dict[str, Any] | None = None) -> None:
        """The first answer wins. A later one raises with the code `already_answered`."""
        from nucleic.api import deciding

        deciding.decide(self._caller, approval, allow=True, input=input)

    def proposed_rules(self, approval: str, *, scope: Scope = "repo") -> list[Rule]:
        """What `approve_always` would save. Empty where no rule can stand for the request."""
        from nucleic.api import deciding, ruling

        return list(map(ruling.public, deciding.proposed_rules(self._caller, approval, scope)))

    def approve_always(self, approval: str, *, scope: Scope = "repo") -> list[Rule]:
        """Allows it, saves rules for the like, and settles waiting requests that they cover."""
        from nucleic.api import deciding

        return deciding.approve_always(self._caller, approval, scope)

    def deny(self, approval: str, *, message: str | None = None, stop: bool = False) -> None:
        from nucleic.api import deciding

        deciding.decide(self._caller, approval, allow=False, message=message, stop=stop)

    def answer(self, approval: str, *answers: str) -> None:
        """One answer for each of the request's questions."""
        from nucleic.api import deciding

        deciding.decide(self._caller, approval, allow=True, answers=answers)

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
        from nucleic.api import auditing

        return auditing.rows(self._caller, since, until, session, partial)

    def audit_summary(
        self,
        *,
        since: str | date | None = None,
        until: str | date | None = None,
        session: str | None = None,
        partial: bool = False,
    ) -> list[AuditDay]:
        """What `audit_export` gives, counted by day."""
        from nucleic.api import auditing

        return auditing.summary(auditing.rows(self._caller, since, until, session, partial))

    def audit_purge(self, *, before: str | date) -> AuditPurge:
        """Removes the ledger's days before that one, in UTC. Their rows never come back."""
        from nucleic.api import auditing

        return auditing.purge(self._caller, before)

    def rules(self, *, repo: Folder = None, everything: bool = False) -> list[Rule]:
        """Leaves out other repositories' rules, unless `everything`."""
        from nucleic.api import ruling

        return ruling.rules(self._caller, repo, everything=everything)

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
        from nucleic.api import ruling

        return ruling.add(
            self._caller,
            effect,
            kind,
            pattern,
            risk=risk,
            folder=repo,
            session=session,
            everywhere=everywhere,
        )

    def remove_rules(self, *ids: str) -> list[Rule]:
        from nucleic.api import ruling

        return ruling.remove(self._caller, ids)

    def import_claude_rules(self, *, repo: Folder = None, dry_run: bool = False) -> RuleImport:
        from nucleic.api import ruling

        return ruling.import_claude(self._caller, repo, dry_run=dry_run)

    def check_command(
        self, command: str, *, cwd: Folder = None, approve: Mode | None = None
    ) -> RuleCheck:
        """Judges a shell command as if `cwd` were a session's worktree. Nothing is run."""
        from nucleic.api import ruling

        return ruling.check(self._caller, command, cwd, approve)

    def merge(
        self,
        *sessions: str,
        strategy: Strategy = "squash",
        into: str | None = None,
        message: str | None = None,
        dry_run: bool = False,
        fix: bool = False,
        on_result: Callable[[MergeResult], None] | None = None,
    ) -> list[MergeResult]:
        """One result for each session. A refusal is a result too, and stops no other."""
        from nucleic.api import merging

        folders = [self._folder(session) for session in sessions]
        wish = merging.Wish(strategy, into, message, dry_run, fix)
        return merging.merge(self._caller, folders, wish, on_result or (lambda _result: None))

    def pull_request(
        self, session: str, *, gh_args: Sequence[str] = (), message: str | None = None
    ) -> PullRequest:
        """Pushes the session's work, and opens a pull request unless it has an open one."""
        from nucleic.api import pull_requests

        return pull_requests.pull_request(self._caller, self._folder(session), gh_args, message)

    def repo_settings(self, *, repo: Folder = None) -> RepoSettings | None:
        """What `.nucleic.toml` says. None where it is missing or sets nothing."""
        from nucleic.api import trusting

        return trusting.repo_settings(self._caller, repo)

    def trust(self, shown: RepoSettings) -> RepoSettings:
        """Takes what `repo_settings` gave, so that only what was seen is trusted."""
        from nucleic.api import trusting

        return trusting.trust(self._caller, shown)

    def diff(
        self,
        session: str,
        other: str | None = None,
        *,
        turn: int | None = None,
        patch: bool = True,
        binary: bool = True,
    ) -> Diff:
        """All that has not landed, or one `turn`, or from its files to those of `other`.

        Without `binary`, the patch only names binary files.
        """
        from nucleic.api import reviewing

        first, second = self._folder(session), None if other is None else self._folder(other)
        return reviewing.diff(self._caller, first, second, turn, patch=patch, binary=binary)

    def pager(self, session: str) -> str | None:
        """The shell command that `git diff` would page through in the session's repository."""
        from nucleic.api import reviewing

        return reviewing.pager(self._caller, self._folder(session))

    def rewind(self, session: str, turn: int) -> Rewind:
        """Puts the files back as they were after that turn. Turn 0 is the start."""
        from nucleic.api import rewinding

        return rewinding.rewind(self._caller, self._folder(session), turn)

    def undo_rewind(self, session: str) -> Rewind:
        from nucleic.api import rewinding

        return rewinding.rewind(self._caller, self._folder(session), None)

    def conflicts(self, *, repo: Folder = None) -> list[Conflict]:
        """By trial merges of live sessions' files. One that cannot be read gives a notice."""
        from nucleic.api import conflicts

        return conflicts.conflicts(self._caller, repo)

    def remove(
        self, session: str, *, force: bool = False, purge: bool = False, only_landed: bool = False
    ) -> Removal:
        """Stops and archives it, and deletes its worktree and branch. Unlanded work needs `force`.

        With `only_landed`, it refuses one that `landed_sessions` would no longer give.
        """
        from nucleic.api import removing

        folder = self._folder(session)
        return removing.remove(
            self._caller, folder, force=force, purge=purge, only_landed=only_landed
        )

    def landed_sessions(self) -> list[Session]:
        """Those at rest whose work has all landed, and those whose removal was cut off."""
        from nucleic.api import removing

        return removing.landed(self._caller)

    def orphans(self) -> list[Orphan]:
        """Where the worktree folders and the sessions disagree. It needs no service."""
        return find_orphans(self._caller.home)

    def service_status(self) -> ServiceStatus:
        from nucleic.supervisor import control

        return control.status(self._caller.home)

    def start_service(self) -> ServiceStatus:
        from nucleic.api import service

        service.start(self._caller)
        return self.service_status()

    def restart_service(self) -> ServiceStatus:
        """Replaces the supervisor and the broker. Turns run on."""
        from nucleic.api import service

        service.restart(self._caller)
        return self.service_status()

    def stop_service(self) -> ServiceStatus:
        """Stops the workers too. Sessions that were cut off stand as `interrupted`."""
        from nucleic.supervisor import control

        control.stop(self._caller.home, self._caller.env)
        return self.service_status()

    def run_service(self, on_ready: Callable[[], None] | None = None) -> None:
        """Makes this process the supervisor, until TERM or INT. Call it on the main thread."""
        from nucleic.api import service

        service.run(self._caller, on_ready or (lambda: None))

    def login_service(self) -> LoginService:
        """What `install_service` would write, and where. It changes nothing."""
        from nucleic.supervisor import installing

        return installing.preview(self._caller.home, self._caller.env)

    def install_service(self) -> LoginService:
        """Has systemd or launchd run the service, now and at each login. Turns run on."""
        from nucleic.api import service

        return service.install(self._caller)

    def uninstall_service(self) -> LoginService:
        """Turns run on, and so does the service if it was running."""
        from nucleic.supervisor import installing

        return installing.uninstall(self._caller.home, self._caller.env)

    def metrics(self) -> Metrics:
        """Counts, durations, disk use and each session's spending. It starts no service."""
        from nucleic.api import measuring

        return measuring.measure(self._caller)

    def doctor(self) -> list[Finding]:
        """Checks the set-up and every session. It starts no service and mends nothing."""
        from nucleic.api import doctor

        return doctor.examine(self._caller)

    def report(self, session: str | None = None) -> Report:
        """Writes stacks, versions and last events to a local file. Nothing is sent."""
        from nucleic.api import reporting

        only = None if session is None else self._folder(session)
        return reporting.report(self._caller.home, only)

    def _reconcile_landings(self) -> None:
        if has_abandoned_intent(self._caller.home):
            from nucleic.api import merging

            merging.reconcile_landings(self._caller)

    def _folder(self, session: str) -> SessionFolder:
        return finding.folder_of(self._caller, session)
