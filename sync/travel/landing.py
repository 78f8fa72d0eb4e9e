"""On a device: lands a host's work in the repository that its code came from."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from nucleic.api import Client
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import NucleicError
from nucleic.core.text.display import printable
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript.values import Membership
from nucleic.core.workflows import prompts
from nucleic.operations.merge import queue
from nucleic.operations.merge.outcomes import ABOUT_THE_WORK
from nucleic.operations.merge.queue import MergeOptions
from nucleic.operations.merge.results import MergeResult
from nucleic.operations.merge.texts import HANDOVER
from nucleic.operations.review.conflicts import refresh_conflict_marks
from nucleic.store.config.repo_config import settings_for
from nucleic.sync.pairing import keystore
from nucleic.sync.travel import fetching, sending, work_checks
from nucleic.sync.travel.local_copy import local_copy, one_at_a_time
from nucleic.sync.travel.messages import Export, Landing, Refused, TakeBack
from nucleic.sync.travel.records import Travelled
from nucleic.sync.travel.transfers import Peer
from nucleic.worktrees import history
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.setup import hooks


@dataclass(frozen=True)
class RemoteMerge:
    client: Client  # The host's.
    peer: Peer
    travelled: Travelled
    options: MergeOptions
    membership: Membership | None = None  # It gives the check, for the task of a workflow.
    on_result: Callable[[MergeResult], None] = lambda _result: None  # Before the host is told.

    def run(self) -> MergeResult:
        session, options = self.travelled.session, self.options
        target = session.target if options.into is None else options.into
        result = MergeResult(
            session=session.id,
            name=session.name,
            outcome="error",
            strategy=options.strategy,
            target=target,
        )
        caller, work = self.peer.caller, None
        with one_at_a_time(caller, self.travelled):
            try:
                with keystore.explained(caller.home):
                    settings_for(caller.home, self.travelled.origin.repo)  # They must be trusted.
                    message = options.message or self._proposed_message()
                    work = fetching.take_work(
                        self.peer,
                        self.travelled,
                        for_landing=True,
                        commit_message=None if options.dry_run else message.removeprefix("Merge: "),
                    )
                    result = self._merge(work, target, message)
            except NucleicError as error:
                result = queue.failed(result, error)
            self.on_result(result)
            if not options.dry_run:
                self._tell_host(result, work)
        if result.outcome == "landed":
            refresh_conflict_marks(self.peer.caller, self.travelled.origin.git_dir)
        is_fixable = result.outcome in ("conflict", "check_failed")
        return self._hand_over(result) if options.fix and is_fixable else result

    def _proposed_message(self) -> str:
        """The prompts that a message is made from are on the host."""
        session = self.travelled.session
        proposal = self.client.propose_merge(session.id, strategy=self.options.strategy)
        return printable(proposal.message).strip() or f"Work from {session.name}"

    def _merge(self, work: Export, target: str | None, message: str) -> MergeResult:
        caller, origin, strategy = self.peer.caller, self.travelled.origin, self.options.strategy
        git, name = origin.git(caller), self.travelled.session.name
        own = fetching.own_commits(git, self.travelled, work, target)
        work_checks.require_filters_kept(git, work.commit, own, with_commits=strategy != "squash")
        work_checks.require_no_new_hooks(git, origin.repo, work.commit, own)
        if strategy == "rebase" and hooks.may_run_on_commit(Git(origin.repo, caller.env)):
            caller.notify(f"{name}: a rebase does not put the host's commits through your hooks.")
        local = replace(self.options, message=message, fix=False)
        with local_copy(caller, self.travelled, work, self._membership) as (seeing, folder):
            [result] = queue.merge(seeing, [folder], local, lambda _result: None)
        # The file with the whole output has gone with the copy.
        said = result.message and result.message.partition(" See all that it printed with: ")[0]
        return replace(result, message=said, left_out=work.left_out)

    @property
    def _membership(self) -> Membership | None:
        if self.membership is not None or self.travelled.check is None:
            return self.membership
        return Membership(workflow=self.travelled.session.id, check=self.travelled.check)

    def _tell_host(self, result: MergeResult, work: Export | None) -> None:
        """A merge that finds nothing new tells the host of the landing that it has missed."""
        origin, session = self.travelled.origin, self.travelled.session
        try:
            if work and work.is_just_committed and _has_not_landed(result):
                self.peer.tell("take_back_commit", TakeBack(session=session.id, commit=work.head))
            if result.code in ABOUT_THE_WORK:
                message, output = well_formed(result.message or ""), result.output or ""
                refused = Refused(
                    session=session.id,
                    target=result.target or "",
                    code=result.code,
                    message=message,
                    output=output,
                )
                self.peer.tell("record_refusal", refused)
            elif work and result.target and result.outcome in ("landed", "up_to_date"):
                sending.send_branch(self.peer, origin, result.target)
                if (commit := result.commit or self.landed_commit(result.target)) is not None:
                    self.peer.tell("record_landing", self._landing(result, work, commit))
        except NucleicError as error:
            if result.exit_code == 0:
                self.peer.caller.notify(
                    f"{self.peer.name} does not know of this landing yet: {error.message} "
                    "Merge again to tell it."
                )

    def landed_commit(self, target: str) -> str | None:
        git = self.travelled.origin.git(self.peer.caller)
        tip = history.branch_tip(git, target)
        return tip and history.landed_commit(git, Refs(self.travelled.session.id), tip)

    def _landing(self, result: MergeResult, work: Export, commit: str) -> Landing:
        git = self.travelled.origin.git(self.peer.caller)
        return Landing(
            session=result.session,
            source=work.commit,
            commit=commit,
            previous=None if result.strategy == "rebase" else git.query("rev-parse", f"{commit}^"),
            target=result.target or "",
            strategy=result.strategy,
            checked=result.checked,
        )

    def _hand_over(self, result: MergeResult) -> MergeResult:
        """Has the host bring in the target's commits, so that the agent can see the problem."""
        session, caller = self.travelled.session, self.peer.caller
        if result.target != session.target:
            return replace(result, fix=f"--fix works only for its own target, {session.target}")
        try:
            [update] = self.client.update(session.id, fix=True)
            if not update.handed_over and result.outcome == "check_failed":
                usual = settings_for(caller.home, self.travelled.origin.repo).check
                check = self.travelled.check or usual
                said = prompts.of_failed_command(result.message or "", check, result.output or "")
                self.client.send(session.id, f"{HANDOVER}{result.target}.\n\n{said}")
            elif not update.handed_over:
                return replace(result, fix=update.fix or result.fix)
        except NucleicError as error:
            return replace(result, message=f"{result.message} {error.message}", fix=error.fix)
        fix = Advice(NextCommand("wait", session.name), " && ", NextCommand("merge", session.name))
        return replace(result, handed_over=True, fix=fix)


def _has_not_landed(result: MergeResult) -> bool:
    """After an error, the target may have moved all the same."""
    return result.outcome in ("conflict", "check_failed", "refused")
