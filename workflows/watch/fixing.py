"""The steps that give a fix to the agent, and push what it made."""

import shlex

from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.state import State
from nucleic.core.text.display import one_line
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.workflows.watch import entries as e
from nucleic.core.workflows.watch import outcomes
from nucleic.operations.pull_requests import work_to_push
from nucleic.operations.session_lock import held, worktree_git
from nucleic.operations.sessions import reading, steering
from nucleic.workflows.watch.context import Context
from nucleic.worktrees.history import is_ancestor
from nucleic.worktrees.objects import quarantined
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.remotes import push as pushing
from nucleic.worktrees.setup import hooks
from nucleic.worktrees.snapshots.capture import snapshot

PUSH_ATTEMPTS_MAX = 3  # These are counted only while GitHub's API answers.
COMMIT_MESSAGE = "Address feedback on the pull request"

_EDITED = "its files have changed since the agent finished"
_CAUSES: dict[outcomes.Outcome, str] = {
    "steered": "you have steered the session meanwhile",
    "unfinished": "its turn did not complete",
    "not_passed": "it has not passed the session's check and review",
}


def send(c: Context) -> None:
    planned = c.fix.planned
    with held(c.caller, c.folder, "pr") as session:
        if planned.command_id not in session.commands:
            if not c.may_act(session):
                return
            steering.send(c.caller, c.folder, planned.prompt, "queue", planned.command_id)
    c.record(e.FixSent())


def read_outcome(c: Context) -> None:
    planned = c.fix.planned
    with held(c.caller, c.folder, "pr") as session:
        if not c.may_act(session):
            return
        membership = session.setup.workflow
        loop = membership.workflow if membership and session.loop.is_on else None
        outcome = outcomes.of_fix(reading.events(c.folder, planned.seq), planned.command_id, loop)
        if outcome == "withdrawn":
            c.record(e.FixClosed())
        elif outcome != "finished":
            _withhold(c, session, _CAUSES[outcome])
        elif planned.has_other_work:
            _withhold(c, session, "the worktree also holds other work that is not pushed")
        else:
            _record_files(c, session)


def _record_files(c: Context, session: State) -> None:
    with quarantined(worktree_git(c.caller, session)) as git:
        small = snapshot(git, for_checkpoint=True)
        whole = snapshot(git) if small.left_out else small
        after_turn = git.query("rev-parse", "--verify", "-q", f"{Refs(session.id).latest}^{{tree}}")
    if small.tree == after_turn:
        c.record(e.FixFinished(tree=whole.tree))
    else:
        _withhold(c, session, _EDITED)


def push(c: Context) -> None:
    # A push after a merge would bring back the branch that GitHub has deleted.
    if c.activity_if_open() is None:
        return
    with held(c.caller, c.folder, "pr") as session:
        if not c.may_act(session):
            return
        try:
            _push(c, session)
        except NucleicError as error:
            if error.exit_code == Exit.ERROR and c.fix.failed_pushes + 1 < PUSH_ATTEMPTS_MAX:
                c.record(e.PushFailed())
                raise
            fix = f"{error.fix}; then: {_push_command(session)}"
            reason = f"A fix is not pushed. {one_line(error.message, 500)}"
            c.record(e.FixClosed(reason=well_formed(reason), fix=well_formed(fix)))


def _push(c: Context, session: State) -> None:
    git, refs, opened = worktree_git(c.caller, session), Refs(session.id), c.watch.opened
    work = work_to_push.take(c.caller, git, session, c.folder)
    pushed = git.query("rev-parse", "--verify", "--quiet", refs.pushed)
    if work.is_committed and work.head == pushed:
        c.record(e.FixClosed())  # The agent changed nothing, or this step is being repeated.
    elif work.tree != c.fix.tree:
        _withhold(c, session, _EDITED)
    elif pushed is not None and not is_ancestor(git, pushed, work.head):
        _withhold(c, session, "it rewrites commits that were pushed, which takes a forced push")
    else:
        git = hooks.with_users_hooks(git, session.setup.place.repo)
        push_to = pushing.push_to_pull_request if session.setup.pull_request else pushing.push
        with work_to_push.committed(git, work, COMMIT_MESSAGE) as head:
            push_to(git, refs, opened.remote, opened.branch, head)
        c.record(e.FixClosed())


def _withhold(c: Context, session: State, cause: str) -> None:
    fix = f"when the work is ready: {_push_command(session)}"
    c.record(e.FixClosed(reason=f"A fix is not pushed, because {cause}.", fix=fix))


def _push_command(session: State) -> str:
    return f"nucleic pr {shlex.quote(session.setup.name)}"
