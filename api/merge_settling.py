"""Records a landing in its session's transcript, also one whose `merge` was killed."""

from nucleic.api.conflicts import refresh_conflict_marks
from nucleic.api.context import Caller
from nucleic.api.holding import note, worktree_git
from nucleic.core.errors import NucleicError
from nucleic.core.events import Landed
from nucleic.store.home import SessionFolder
from nucleic.store.loading import load
from nucleic.store.merge_queue import Intent, MergeQueue, intent_files, read_intent
from nucleic.worktrees.git import Git
from nucleic.worktrees.landing import has_landed
from nucleic.worktrees.snapshots import snapshot


def reconcile_landings(caller: Caller) -> None:
    """Records what a killed merge landed. It waits for no lock, and a failure is only a notice."""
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
    """With the queue's lock taken, git has ended. Returns whether a landing was recorded."""
    if (intent := read_intent(queue.intent_file)) is None:
        return False
    folder = caller.home.session(intent.session)
    repo = Git(intent.git_dir, caller.env)
    is_news = folder.path.is_dir() and has_landed(repo, intent.target, intent.commit)
    if is_news:
        event = Landed(
            target=intent.target,
            commit=intent.commit,
            strategy=intent.strategy,
            has_newer_work=_has_newer_work(caller, folder, intent),
            duration_ms=duration_ms,
        )
        note(caller, folder, event, intent.id)
    queue.intent_file.unlink()
    return is_news


def _has_newer_work(caller: Caller, folder: SessionFolder, intent: Intent) -> bool:
    try:
        return snapshot(worktree_git(caller, load(folder).state)).tree != intent.work_tree
    except NucleicError:
        return True
