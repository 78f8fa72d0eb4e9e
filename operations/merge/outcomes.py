"""Records merge outcomes in the session's transcript, even if the `merge` command was killed."""

from nucleic.core.errors import NucleicError
from nucleic.core.session.state import State
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript.events import Landed, MergeRefused, MergeUnblocked
from nucleic.operations.caller import Caller
from nucleic.operations.merge.results import MergeResult
from nucleic.operations.review.conflicts import refresh_conflict_marks
from nucleic.operations.session_lock import note, worktree_git
from nucleic.operations.submission import new_command_id
from nucleic.store.merge_queue import MergeQueue, intent_files, read_intent
from nucleic.store.transcript.loading import load
from nucleic.worktrees.git import Git
from nucleic.worktrees.merge.fast_forward import has_landed
from nucleic.worktrees.objects import quarantined
from nucleic.worktrees.snapshots.capture import Work, snapshot
from nucleic.worktrees.snapshots.size_limits import described

ABOUT_THE_WORK = ("conflict", "unresolved", "check_failed", "setup_failed", "commit_failed")


def reconcile_landings(caller: Caller) -> None:
    """Records the landings of merges that were killed.

    It waits for no lock, and reports a failure only as a notice.
    """
    for file in intent_files(caller.home):
        try:
            if (intent := read_intent(file)) is None:
                continue
            queue = MergeQueue(caller.home, intent.git_dir)
            with queue.turn_if_free() as is_ours:
                has_changed = is_ours and settle(caller, queue)
            if has_changed:
                refresh_conflict_marks(caller, intent.git_dir)
        except (NucleicError, OSError) as error:
            caller.notify(f"A merge was cut off, and its outcome is not recorded yet: {error}")


def settle(caller: Caller, queue: MergeQueue, duration_ms: int | None = None) -> bool:
    """Records the queue's pending landing if it happened, and returns whether it did.

    The caller must hold the queue's lock, which also proves that git has ended.
    """
    if (intent := read_intent(queue.intent_file)) is None:
        return False
    folder = caller.home.session(intent.session)
    repo = Git.of_repository(intent.git_dir, caller.env)
    is_news = folder.path.is_dir() and has_landed(repo, intent.target, intent.commit)
    if is_news:
        work = _files_now(caller, load(folder).state)
        event = Landed(
            target=intent.target,
            commit=intent.commit,
            strategy=intent.strategy,
            has_newer_work=work is None or work.tree != intent.work_tree,
            duration_ms=duration_ms,
            previous=intent.previous,
            checked=intent.checked,
            left_out=described(work.left_out) if work else (),
        )
        note(caller, folder, event, intent.id)
    queue.intent_file.unlink()
    return is_news


def record_outcome(caller: Caller, state: State, result: MergeResult) -> None:
    """Records in the session that its work was refused, or that an earlier refusal is lifted."""
    event: MergeRefused | MergeUnblocked
    if result.code in ABOUT_THE_WORK:
        work = _files_now(caller, state, for_checkpoint=True)
        event = MergeRefused(
            target=result.target or "",
            code=result.code,
            message=well_formed(result.message or ""),
            output=result.output or "",
            tree=work.tree if work else None,
        )
    elif result.outcome == "up_to_date" and state.refused_merge is not None:
        event = MergeUnblocked()
    else:
        return
    try:
        note(caller, caller.home.session(state.id), event, new_command_id())
    except NucleicError as error:
        caller.notify(f"The outcome of this merge could not be recorded: {error}")


def _files_now(caller: Caller, state: State, *, for_checkpoint: bool = False) -> Work | None:
    try:
        with quarantined(worktree_git(caller, state)) as git:
            return snapshot(git, for_checkpoint=for_checkpoint)
    except NucleicError:
        return None
