"""A short-lived local session that holds a host's work, for the merge queue or `pr` to work on.

It has a transcript and a worktree like any other, so the usual code lands it, with the user's own
hooks, check and sandbox. It has no worker, and no list shows it.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from nucleic.core import names
from nucleic.core.transcript import events as e
from nucleic.core.transcript.values import Membership
from nucleic.operations.caller import Caller
from nucleic.processes.system import boot_id
from nucleic.store.files import delete_tree
from nucleic.store.home import CopiesHome, SessionFolder
from nucleic.store.locks import exclusively
from nucleic.store.transcript import writer
from nucleic.store.work_root import work_root
from nucleic.sync.travel.messages import Export
from nucleic.sync.travel.origins import Travelled
from nucleic.worktrees.git import Git
from nucleic.worktrees.sandboxed.inner_repository import Owner
from nucleic.worktrees.setup import creation


@contextlib.contextmanager
def one_at_a_time(caller: Caller, travelled: Travelled) -> Iterator[None]:
    with exclusively(caller.home.remote / "locks" / travelled.session.id):
        yield


@contextlib.contextmanager
def local_copy(
    caller: Caller, travelled: Travelled, work: Export, membership: Membership | None = None
) -> Iterator[tuple[Caller, SessionFolder]]:
    """Yields the copy, with the caller that can see it. Hold `one_at_a_time` meanwhile."""
    session, origin = travelled.session, travelled.origin
    home = CopiesHome(caller.home.root, caller.home.config_file)
    folder, repo = home.session(session.id), Git(origin.repo, caller.env)
    place = e.Place(
        repo=origin.repo,
        git_dir=origin.git_dir,
        worktree=str(work_root(caller.home) / home.merges.name / "fetched" / session.id),
        branch=f"{names.BRANCH_PREFIX}-fetched/{session.id}",
        base=session.target or work.base_commit[:10],
        base_commit=work.base_commit,
        target=session.target,
    )
    _delete(repo, place, folder)  # A command that was killed may have left it.
    try:
        home.sessions.mkdir(0o700, exist_ok=True)
        started = e.SessionStarted(
            name=session.name,
            agent=e.AgentSpec(name=session.agent or "", protocol="", command=()),
            place=place,
            boot_id=boot_id(),
            sandbox=travelled.is_sandboxed,
            workflow=membership,
        )
        first = e.HistoryInherited(
            source="import", turn=0, folder="", head=work.head, files=work.commit
        )
        state, _ = writer.create(folder, [started])
        admin_dir = creation.create(place, caller.env, first, Owner.of(home, state))
        with writer.TranscriptWriter(folder) as transcript:
            transcript.record([e.WorktreeReady(admin_dir=admin_dir)])
        yield replace(caller, home=home, seen_names={}, command_id=None), folder
    finally:
        _delete(repo, place, folder)


def _delete(repo: Git, place: e.Place, folder: SessionFolder) -> None:
    if Path(place.worktree).exists() or folder.path.exists():
        creation.undo(repo, place)
        repo.attempt("branch", "--delete", "--force", place.branch)  # The host still has the work.
        with contextlib.suppress(FileNotFoundError):
            delete_tree(folder.path)
