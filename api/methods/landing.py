"""Landing and removing sessions' work."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from nucleic.api.declaring import operation
from nucleic.api.methods.base import Base, Folder
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.info import Session
from nucleic.operations.declarations import AgentsMayNot, Progress
from nucleic.store.sessions import listing
from nucleic.store.sessions.orphans import Orphan, find_orphans

if TYPE_CHECKING:
    from nucleic.operations.merge.results import (
        Fetched,
        MergeProposal,
        MergeResult,
        PullRequest,
        Strategy,
    )
    from nucleic.operations.removal.results import Pruned, Removal, Repair
    from nucleic.operations.repositories.results import ProposedSettings
    from nucleic.operations.results import RepoSettings


class LandingMethods(Base):
    @operation("control", "reads", host_needs_one_of=("repo",))
    def repo_settings(self, *, repo: Folder = None) -> RepoSettings | None:
        """What `.nucleic.toml` says. None where it is missing or sets nothing."""
        from nucleic.operations.repositories import trust as repositories_trust

        return repositories_trust.repo_settings(self._caller, repo)

    @operation("control", "by_receipt", AgentsMayNot("trust a repository's settings"))
    def trust(self, shown: RepoSettings) -> RepoSettings:
        """Takes what `repo_settings` gave, so that only what was seen is trusted."""
        from nucleic.operations.repositories import trust as repositories_trust

        return repositories_trust.trust(self._caller, shown)

    @operation("control", "reads", host_needs_one_of=("repo",))
    def propose_settings(self, *, repo: Folder = None) -> ProposedSettings:
        """The `.nucleic.toml` that the repository's own files suggest. Nothing is run."""
        from nucleic.operations.repositories import proposals

        return proposals.propose(self._caller, repo)

    @operation("control", "by_receipt", AgentsMayNot("trust a repository's settings"))
    def write_settings(self, shown: ProposedSettings) -> RepoSettings:
        """Writes and trusts the `setup` and `check` of a proposal. It never replaces a file."""
        from nucleic.operations.repositories import proposals

        return proposals.write(self._caller, shown)

    @operation("view", "reads")
    def propose_merge(
        self, session: str, *, strategy: Strategy = "squash", into: str | None = None
    ) -> MergeProposal:
        """The message that `merge` would use, and whether it would run a check."""
        from nucleic.operations.merge import proposals

        return proposals.propose(self._caller, self._folder(session), strategy, into)

    @operation("control", "by_receipt", progress=Progress("on_result", note="merged"))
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
        from nucleic.operations.merge import queue as merge_queue

        folders = [self._folder(session) for session in sessions]
        options = merge_queue.MergeOptions(strategy, into, message, dry_run, fix)
        return merge_queue.merge(
            self._caller, folders, options, on_result or (lambda _result: None)
        )

    @operation("control", "by_receipt")
    def fetch(self, session: str) -> Fetched:
        """Brings the work of a session on another machine into the local branch nucleic/NAME."""
        found = listing.session(self._caller.home, self._folder(session))
        message = f"Nothing was fetched, because {found.name} is on this machine already."
        raise NucleicError("not_travelled", message, f"its branch is {found.branch}", Exit.REFUSED)

    @operation("control", "by_receipt", AgentsMayNot("watch a pull request", when_given=("watch",)))
    def pull_request(
        self,
        session: str,
        *,
        gh_args: Sequence[str] = (),
        message: str | None = None,
        into: str | None = None,
        watch: bool = False,
    ) -> PullRequest:
        """Pushes the session's work, and opens a pull request unless it has an open one.

        With `watch`, failed checks and comments then go to the agent, and its fixes are pushed.
        """
        from nucleic.operations.pull_requests.watch import control

        folder = self._folder(session)
        return control.pull_request(self._caller, folder, gh_args, message, into, watch=watch)

    @operation("control", "by_receipt")
    def stop_watch(self, session: str) -> Session:
        """Stops watching its pull request. A turn under way goes on, but is not pushed."""
        from nucleic.operations.pull_requests.watch import control

        return control.stop(self._caller, self._folder(session))

    @operation(
        "control",
        "by_receipt",
        AgentsMayNot("remove a session with --force or --purge", when_given=("force", "purge")),
        AgentsMayNot("remove its own session", only_own_session=True),
    )
    def remove(
        self, session: str, *, force: bool = False, purge: bool = False, only_landed: bool = False
    ) -> Removal:
        """Stops and archives it, and deletes its worktree and branch. Unlanded work needs `force`.

        With `only_landed`, it refuses one that `landed_sessions` would no longer give.
        """
        from nucleic.operations.removal import removing

        folder = self._folder(session)
        return removing.remove(
            self._caller, folder, force=force, purge=purge, only_landed=only_landed
        )

    @operation("control", "by_receipt", AgentsMayNot("restore a session"))
    def restore(self, session: str) -> Session:
        """Brings back a removed session with its files and conversation, ready for `send`.

        If its name or branch has been taken meanwhile it gets another, and a notice says so.
        """
        from nucleic.operations.removal import restoring

        return restoring.restore(self._caller, session)

    @operation("control", "by_receipt", AgentsMayNot("prune sessions", unless_given=("dry_run",)))
    def prune(
        self, *sessions: str, older_than_days: float = 0, dry_run: bool = False, force: bool = False
    ) -> list[Pruned]:
        """Frees the checkpoints of removed sessions. Work that is nowhere else needs `force`."""
        from nucleic.operations.removal import pruning

        return pruning.prune(self._caller, sessions, older_than_days, dry_run=dry_run, force=force)

    @operation(
        "control", "by_receipt", AgentsMayNot("repair a repository"), host_needs_one_of=("repo",)
    )
    def repair(self, *, repo: Folder = None) -> Repair:
        """Has sessions, rules and trust follow a repository that was moved to `repo`."""
        from nucleic.operations.repositories import repair as repositories_repair

        return repositories_repair.follow_move(self._caller, repo)

    @operation("view", "reads")
    def landed_sessions(self) -> list[Session]:
        """Those at rest whose work has all landed, and those whose removal was cut off."""
        from nucleic.operations.removal import removing

        return removing.landed(self._caller)

    @operation("view", "reads")
    def orphans(self) -> list[Orphan]:
        """Where the worktree folders and the sessions disagree. It needs no service."""
        return find_orphans(self._caller.home)
