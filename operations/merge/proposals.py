"""Says what a merge would write and run, without building or changing anything."""

from nucleic.core.errors import NucleicError
from nucleic.operations.caller import Caller
from nucleic.operations.merge import session_settings
from nucleic.operations.merge import texts as merge_texts
from nucleic.operations.merge.queue import check_strategy
from nucleic.operations.merge.results import MergeProposal, Strategy
from nucleic.operations.session_lock import require_own_worktree, worktree_git
from nucleic.store.home import SessionFolder
from nucleic.store.transcript.loading import load
from nucleic.worktrees import history
from nucleic.worktrees.refs import Refs


def propose(
    caller: Caller, folder: SessionFolder, strategy: Strategy, into: str | None
) -> MergeProposal:
    check_strategy(strategy)
    state = load(folder).state
    require_own_worktree(state, "merged")
    git, place, name = worktree_git(caller, state), state.setup.place, state.setup.name
    message = merge_texts.from_prompts(folder, name)
    if strategy != "rebase":
        tip = history.branch_tip(git, place.target if into is None else into)
        landed = tip and history.landed_tip(git, Refs(state.id), tip)
        message = merge_texts.from_commits(git, "HEAD", tip, landed, place.base_commit) or message
    try:
        has_check = bool(session_settings.for_checking(caller.home, state).check)
    except NucleicError:  # The merge itself will say what is wrong with the settings.
        has_check = None
    message = f"Merge: {message}" if strategy == "merge" else message
    return MergeProposal(session=state.id, name=name, message=message, has_check=has_check)
