"""Shows all that a workflow has landed as one diff, without what others landed in between."""

import os
from collections.abc import Sequence

from nucleic.core.errors import NucleicError
from nucleic.core.session.state import State
from nucleic.core.workflows.state import Attempt
from nucleic.operations.caller import Caller
from nucleic.operations.review.diffs import DiffOptions, between
from nucleic.operations.review.results import Diff
from nucleic.operations.workflows import reading
from nucleic.store.home import Home
from nucleic.store.transcript.loading import load
from nucleic.store.workflows.logs import WorkflowLog
from nucleic.worktrees.git import Git
from nucleic.worktrees.objects import quarantined
from nucleic.worktrees.review import transplant

Change = tuple[str, str]  # The commits before and after a landing.


def diff(caller: Caller, reference: str, options: DiffOptions) -> Diff:
    state = WorkflowLog(caller.home, reading.resolve(caller, reference)).read()
    landed = [each for each in state.attempts.values() if each.outcome == "landed"]
    landed.sort(key=lambda each: each.ending.time if each.ending else "")
    changes = [change for each in landed for change in _changes_by(caller.home, each)]
    return combined(caller, state.started.repo, changes, options)


def changes_of(state: State) -> list[Change]:
    return [(each.previous or f"{each.commit}^", each.commit) for each in state.landings]


def combined(caller: Caller, repo: str, changes: Sequence[Change], options: DiffOptions) -> Diff:
    if not (joined := _joined(changes)):
        return Diff(files=[], lines_added=0, lines_removed=0, patch="" if options.patch else None)
    if not os.path.isdir(repo):
        message = f"The work cannot be shown, because the repository {repo} is gone."
        raise NucleicError("repository_missing", message, "move it back there")
    with quarantined(Git(repo, caller.env)) as git:
        old, new = transplant.combined(git, joined)
        return between(caller, git, repo, old, new, options)


def _changes_by(home: Home, attempt: Attempt) -> list[Change]:
    commit = attempt.ending.commit if attempt.ending else None
    try:
        own = changes_of(load(home.session(attempt.session)).state)
    except (NucleicError, OSError):  # The session was purged.
        own = []
    return own or ([(f"{commit}^", commit)] if commit else [])


def _joined(changes: Sequence[Change]) -> list[Change]:
    """Joins landings that follow each other directly, as those on a workflow's own branch do."""
    after = {old: new for old, new in changes if old != new}
    ends, joined = set(after.values()), []
    for old in [each for each in after if each not in ends]:
        new = old
        while new in after:
            new = after.pop(new)
        joined.append((old, new))
    return joined
