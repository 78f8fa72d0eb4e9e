"""The step that asks GitHub what is new, and plans a fix for it."""

import functools
import itertools

from nucleic.core.errors import NucleicError
from nucleic.core.session.state import State
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.workflows.watch import entries as e
from nucleic.core.workflows.watch import planning
from nucleic.operations.pull_requests.watch import prompts
from nucleic.operations.pull_requests.watch.activity import Activity, Check, Remark
from nucleic.operations.session_lock import held, worktree_git
from nucleic.workflows.watch.context import Context
from nucleic.worktrees.git import WORK_TIMEOUT_S, Git
from nucleic.worktrees.history import is_ancestor
from nucleic.worktrees.objects import quarantined, writing
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.remotes.fetching import fetch_branch
from nucleic.worktrees.snapshots.capture import snapshot


def poll(c: Context) -> None:
    activity, session = c.activity_if_open(), c.now.session
    if activity is None or c.watch.fix or not (session and planning.is_at_rest(session)):
        return
    failures = [each for each in activity.failures() if each.key not in c.watch.handled]
    try:
        remarks = _from_writers(c, activity)
    except NucleicError:
        if not failures:
            raise
        remarks = []  # They wait until GitHub says who may write. The failures need not.
    if not (failures or remarks):
        return
    git = worktree_git(c.caller, c.session_now())
    tip = fetch_branch(git, c.watch.opened.remote, c.watch.opened.branch)
    if tip != activity.head_ref_oid:  # GitHub's API learns of a push a little later than git.
        message = f"The pull request does not show the latest commit of {c.watch.opened.branch}."
        raise NucleicError("gh_failed", message, f"look at {c.watch.opened.url}")
    if c.watch.fixes >= c.watch.opened.fixes_max:
        c.record(e.WatchEnded(cause="cap"))
    else:
        _plan_fix(c, failures, remarks, tip)


def _from_writers(c: Context, activity: Activity) -> list[Remark]:
    new = [each for each in activity.remarks() if each.key not in c.watch.handled]
    may_write = functools.cache(c.github.may_write)
    trusted = [each for each in new if all(map(may_write, each.writers))]
    if ignored := tuple(each.key for each in new if each not in trusted):
        c.record(e.Ignored(keys=ignored))
    return trusted


def _plan_fix(c: Context, failures: list[Check], remarks: list[Remark], tip: str) -> None:
    of_remarks = ((each.key, well_formed(prompts.of_remark(each))) for each in remarks)
    of_failures = ((each.key, prompts.of_failure(each, _log_of(c, each))) for each in failures)
    parts = prompts.batch(itertools.chain(of_remarks, of_failures))
    with held(c.caller, c.folder, "pr") as session:
        if not c.may_act(session):
            return
        git = worktree_git(c.caller, session)
        with quarantined(git) as apart:
            work = snapshot(apart)
        pushed = git.query("rev-parse", "--verify", "--quiet", Refs(session.id).pushed)
        # A worktree that lacks the last push was taken back by the user, and is left as it is.
        has_last_push = pushed is not None and is_ancestor(git, pushed, work.head)
        is_clean = work.is_committed and has_last_push
        is_behind = is_clean and is_ancestor(git, work.head, tip)
        has_new_commits = is_behind and work.head != tip and _bring_in(c, git, session, tip)
        url = c.watch.opened.url
        planned = e.FixPlanned(
            command_id=f"{c.id}/fix/{c.watch.fixes_ever + 1}",
            keys=tuple(parts),
            prompt=prompts.for_fix(url, parts.values(), has_new_commits=has_new_commits),
            seq=session.seq,
            has_other_work=not (is_behind or (is_clean and work.head == pushed)),
        )
        c.record(planned)


def _log_of(c: Context, check: Check) -> str:
    return c.github.log_of(check.database_id) if check.workflow and check.database_id else ""


def _bring_in(c: Context, git: Git, session: State, tip: str) -> bool:
    """Moves the worktree forward to the commits that others have pushed.

    A fork that is not one of the remotes is a stranger's, whose commits could add hooks.
    """
    if c.watch.opened.remote not in git.run("remote").split():
        return False
    words = ("merge", "--quiet", "--ff-only", "--no-overwrite-ignore", tip)
    with writing(session.setup.place.git_dir):
        return git.attempt(*words, timeout_s=WORK_TIMEOUT_S).code == 0
