"""On a host: packs a session's work for the device, and records what the device did with it."""

import contextlib
from pathlib import Path

from nucleic.core.errors import NucleicError
from nucleic.core.model import Json
from nucleic.core.session.state import State
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript.events import Landed, MergeRefused
from nucleic.operations.caller import Caller
from nucleic.operations.merge import texts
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
from nucleic.sync.travel.messages import Export, ExportRequest, Landing, Refused
from nucleic.worktrees import bundles, history, objects
from nucleic.worktrees.git import Git
from nucleic.worktrees.merge import commits, worktree_checks
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.snapshots import checkpoints, size_limits
from nucleic.worktrees.snapshots.capture import Work, snapshot


def export(caller: Caller, asked: ExportRequest, bundle: Path) -> Export:
    folder = lookup.folder_of(caller, asked.session)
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
            work = _work(caller, state, for_landing=asked.for_landing)
            work = _as_before_if_same(repo, refs, work)
            checkpoints.point(worktree_git(caller, state), {refs.travelled: work.commit})
    has_bundle = bundles.create(repo, bundle, work.commit, asked.device_has)
    return Export(
        head=work.head,
        commit=work.commit,
        tree=work.tree,
        base_commit=state.setup.place.base_commit,
        transfer=bundle.name if has_bundle else None,
        size=bundle.stat().st_size if has_bundle else 0,
        left_out=list(size_limits.described(work.left_out)),
    )


def _work(caller: Caller, state: State, *, for_landing: bool) -> Work:
    require_own_worktree(state, "merged" if for_landing else "fetched")
    git, place = worktree_git(caller, state), state.setup.place
    if not for_landing:
        return snapshot(git)
    # These faults show only in the worktree itself, so the device could not find them.
    require_not_busy(state, "merged")
    worktree_checks.require_no_operation(git)
    work, folder = snapshot(git), caller.home.session(state.id)
    tip = history.branch_tip(git, place.target) or place.base_commit
    worktree_checks.require_resolved(git, work, tip)
    worktree_checks.require_submodules_shared(git, place.repo, tip, tip)
    start = history.starting_point(git, Refs(state.id), place, work.commit)
    worktree_checks.require_ignored_left_out(git, folder.ignored, start, work, with_commits=True)
    if work.merging is None:
        return work
    with commits.leftovers_committed(git, work, texts.from_prompts(folder, state.setup.name)):
        return snapshot(git)  # An open merge cannot travel, so it is concluded here.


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
