"""Shows and frees the checkpoints and rescued files that removed sessions still hold."""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.state import State
from nucleic.core.transcript.records import epoch_s
from nucleic.operations.caller import Caller
from nucleic.operations.progress import announced
from nucleic.operations.removal import restore_intent
from nucleic.operations.removal.purging import holds_unlanded_work
from nucleic.operations.removal.results import Pruned
from nucleic.operations.sessions import lookup
from nucleic.store.files import delete_tree
from nucleic.store.home import SESSION_ID
from nucleic.store.transcript.loading import load
from nucleic.worktrees import objects
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.removal import deletion


@dataclass(frozen=True)
class _Holder:
    id: str
    repo: str
    git: Git  # Runs in the repository's git folder.
    state: State | None  # None for a session that was purged.


def prune(
    caller: Caller, sessions: Sequence[str], older_than_days: float, *, dry_run: bool, force: bool
) -> list[Pruned]:
    if force and not sessions:
        message = "--force deletes work that exists nowhere else, so it needs the sessions' names."
        fix = Advice("see them with: ", NextCommand("prune", "--dry-run"))
        raise NucleicError("usage", message, fix, Exit.USAGE)
    holders = {holder.id: holder for holder in _holders(caller)}
    chosen = [_named(caller, holders, name) for name in sessions] or list(holders.values())
    latest = time.time() - older_than_days * 86400
    with announced(caller, "Measuring what removed sessions hold."):
        found = (
            _prune(caller, holder, dry_run=dry_run, force=force)
            for holder in chosen
            if holder.state is None or epoch_s(holder.state.updated_at) <= latest
        )
        return [pruned for pruned in found if pruned is not None]


def _holders(caller: Caller) -> Iterator[_Holder]:
    repos: dict[str, str] = {}
    for folder in caller.home.session_folders():
        # A damaged transcript does not tell what the session holds.
        with contextlib.suppress(NucleicError):
            state = load(folder).state
            place = state.setup.place
            if os.path.isdir(place.git_dir):
                repos.setdefault(place.git_dir, place.repo)
                if state.archived and not (
                    folder.removing.exists() or restore_intent.exists(folder)
                ):
                    git = Git.of_repository(place.git_dir, caller.env)
                    yield _Holder(state.id, place.repo, git, state)
    here = ("rev-parse", "--path-format=absolute", "--git-common-dir")
    with contextlib.suppress(NucleicError):
        if git_dir := Git(".", caller.env).query(*here):
            repos.setdefault(git_dir, git_dir.removesuffix("/.git"))
    known = caller.home.session_ids()
    for git_dir, repo in repos.items():
        git = Git.of_repository(git_dir, caller.env)
        yield from (_Holder(id, repo, git, None) for id in _only_rescued(git) if id not in known)


def _only_rescued(git: Git) -> list[str]:
    """Lists the session ids whose only ref is a rescue ref.

    An id with other refs may be a live session of another Nucleic home.
    """
    names = git.run("for-each-ref", "--format=%(refname:lstrip=2)", "refs/nucleic").split()
    rescued = {name.removesuffix("/rescue") for name in names if name.endswith("/rescue")}
    live = {name.partition("/")[0] for name in names if not name.endswith("/rescue")}
    return sorted(filter(SESSION_ID.fullmatch, rescued - live))


def _named(caller: Caller, holders: dict[str, _Holder], name: str) -> _Holder:
    found = holders.get(name) or holders.get(lookup.folder_of(caller, name).id)
    if found is None:
        message = (
            f"Nothing was pruned, because {name} has not been removed, or its repository is gone."
        )
        raise NucleicError("not_removed", message, Advice(NextCommand("rm", name)), Exit.REFUSED)
    return found


def _prune(caller: Caller, holder: _Holder, *, dry_run: bool, force: bool) -> Pruned | None:
    git, refs, state = holder.git, Refs(holder.id), holder.state
    tips, rescued = deletion.tips_of(git, refs), caller.home.rescued / holder.id
    if not tips and not rescued.exists():
        return None
    rescued_bytes = _size(rescued)
    found = Pruned(
        id=holder.id,
        name=state.setup.name if state else None,
        repo=holder.repo,
        removed_at=state.updated_at if state else None,
        bytes=objects.size_held_only_by(git, tips) + rescued_bytes,
        outcome="would_free",
    )
    if not force and (state is None or rescued.exists() or holds_unlanded_work(git, state)):
        return replace(found, outcome="kept")
    if dry_run:
        return found
    if rescued.exists():
        delete_tree(rescued)
    freed = deletion.release(git, refs, git.cwd) + rescued_bytes
    return replace(found, outcome="freed", bytes_freed=freed)


def _size(folder: Path) -> int:
    files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sum(file.lstat().st_size for file in files)
