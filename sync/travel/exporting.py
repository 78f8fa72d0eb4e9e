"""On a host: packs a session's work for the device, and records what the device did with it."""

import contextlib
import os
from pathlib import Path

from nucleic.core.errors import NucleicError
from nucleic.core.model import Json
from nucleic.core.session.state import State
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript.events import Landed, MergeRefused
from nucleic.operations.caller import Caller
from nucleic.operations.review.conflicts import refresh_conflict_marks
from nucleic.operations.review.seen import mark_seen
from nucleic.operations.session_lock import (
    held,
    note,
    require_not_busy,
    require_own_worktree,
    worktree_git,
)
from nucleic.operations.sessions import lookup
from nucleic.store.transcript.loading import load
from nucleic.sync.travel.messages import Export, ExportRequest, Landing, Refused, TakeBack
from nucleic.worktrees import bundles, history, objects
from nucleic.worktrees.git import Git
from nucleic.worktrees.merge import commits, worktree_checks
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.snapshots import checkpoints, size_limits
from nucleic.worktrees.snapshots.capture import Work, snapshot

# The user's hooks and key are on the device, and are used when the work lands there.
_PLAIN_COMMIT = {"core.hooksPath": os.devnull, "commit.gpgSign": "false"}


def export(caller: Caller, asked: ExportRequest, bundle: Path) -> Export:
    folder, is_just_committed = lookup.folder_of(caller, asked.session), False
    with contextlib.ExitStack() as stack:
        state = load(folder).state
        if asked.for_landing:
            state = stack.enter_context(held(caller, folder, "merge"))
        repo, refs = Git.of_repository(state.setup.place.git_dir, caller.env), Refs(state.id)
        stack.enter_context(objects.writing(state.setup.place.git_dir))
        rescue = state.archived.rescue_ref if state.archived and not asked.for_landing else None
        if rescue and (rescued := checkpoints.find(repo, rescue)):
            work = Work(rescued, repo.run("rev-parse", f"{rescued}^{{tree}}"), rescued)
        else:
            require_own_worktree(state, "merged" if asked.for_landing else "fetched")
            git = worktree_git(caller, state)
            work = _fit_to_land(caller, git, state) if asked.for_landing else snapshot(git)
            if asked.for_landing and asked.commit_message and not work.is_committed:
                # As in a local merge, so that the session's later work descends from what landed.
                is_just_committed, plain = work.merging is None, git.configured(_PLAIN_COMMIT)
                with commits.leftovers_committed(plain, work, asked.commit_message) as head:
                    work = Work(head, work.tree, head, None, work.left_out)
            work = _as_before_if_same(repo, refs, work)
            checkpoints.point(git, {refs.travelled: work.commit})
    has_bundle = bundles.create(repo, bundle, work.commit, asked.device_has)
    return Export(
        head=work.head,
        commit=work.commit,
        tree=work.tree,
        base_commit=state.setup.place.base_commit,
        transfer=bundle.name if has_bundle else None,
        size=bundle.stat().st_size if has_bundle else 0,
        left_out=list(size_limits.described(work.left_out)),
        is_just_committed=is_just_committed,
    )


def take_back(caller: Caller, asked: TakeBack) -> None:
    """Undoes the commit that `export` made, as the work has not landed. Its files stay staged."""
    with held(caller, lookup.folder_of(caller, asked.session), "merge") as state:
        require_own_worktree(state, "merged")
        require_not_busy(state, "merged")
        back = ("-m", "nucleic: not landed", "HEAD", f"{asked.commit}^", asked.commit)
        worktree_git(caller, state).attempt("update-ref", *back)  # It fails if HEAD has moved on.


def _fit_to_land(caller: Caller, git: Git, state: State) -> Work:
    """Refuses the faults that show only in the worktree itself, which the device cannot see."""
    place, folder = state.setup.place, caller.home.session(state.id)
    require_not_busy(state, "merged")
    worktree_checks.require_no_operation(git)
    work = snapshot(git)
    tip = history.branch_tip(git, place.target) or place.base_commit
    worktree_checks.require_resolved(git, work, tip)
    start = history.starting_point(git, Refs(state.id), place, work.commit)
    worktree_checks.require_submodules_shared(git, place.repo, start, work.tree)
    worktree_checks.require_ignored_left_out(git, folder.ignored, start, work, with_commits=True)
    return work


def _as_before_if_same(repo: Git, refs: Refs, work: Work) -> Work:
    """Otherwise each fetch of the same uncommitted work would give a new commit."""
    earlier = repo.query(
        "rev-parse", refs.travelled, f"{refs.travelled}^{{tree}}", f"{refs.travelled}^@"
    )
    commit, *rest = (earlier or "none").split()
    is_same = not work.is_committed and rest == [
        work.tree,
        *filter(None, (work.head, work.merging)),
    ]
    return Work(work.head, work.tree, commit, work.merging, work.left_out) if is_same else work


def record_landing(caller: Caller, landing: Landing) -> None:
    folder = lookup.folder_of(caller, landing.session)
    with held(caller, folder, "merge") as state:
        if state.archived or any(each.commit == landing.commit for each in state.landings):
            return
        git, refs = worktree_git(caller, state), Refs(state.id)
        names = (refs.landing(landing.commit), refs.landed_on(landing.commit, landing.target))
        checkpoints.point(git, dict.fromkeys(names, landing.source))
        with objects.quarantined(git) as temporary:
            now = snapshot(temporary)
        event = Landed(
            **landing.model_dump(exclude={"session", "source"}),
            has_newer_work=now.tree != git.run("rev-parse", f"{landing.source}^{{tree}}"),
            left_out=size_limits.described(now.left_out),
        )
        note(caller, folder, event, f"landed/{landing.commit}")
    with contextlib.suppress(NucleicError):
        mark_seen(caller, folder, state.seq, None)
    refresh_conflict_marks(caller, state.setup.place.git_dir)


def record_refusal(caller: Caller, refused: Refused) -> None:
    folder = lookup.folder_of(caller, refused.session)
    with objects.quarantined(worktree_git(caller, load(folder).state)) as git:
        tree = snapshot(git, for_checkpoint=True).tree
    fields: Json = {
        key: well_formed(text) for key, text in refused.model_dump(exclude={"session"}).items()
    }
    note(caller, folder, MergeRefused(**fields, tree=tree))
