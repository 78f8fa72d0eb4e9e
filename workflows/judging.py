"""The steps that read, check and land an attempt's work, and send it back."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace

from nucleic.core.errors import NucleicError
from nucleic.core.text.display import cut, one_line, printable
from nucleic.core.text.excerpts import last_lines
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript.events import Checked
from nucleic.core.workflows import changed_tests, prompts
from nucleic.core.workflows import entries as e
from nucleic.operations.merge import checks, queue, session_settings, updates
from nucleic.operations.merge.results import MergeResult
from nucleic.operations.review.results import CheckResult, FileChange
from nucleic.operations.session_lock import held, require_not_busy, worktree_git
from nucleic.operations.sessions import reading
from nucleic.workflows.context import Context
from nucleic.worktrees import history
from nucleic.worktrees.objects import quarantined
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.refusals import Refusal, named
from nucleic.worktrees.review import patches
from nucleic.worktrees.snapshots.capture import snapshot

_FILES_NAMED_MAX = 30
_REPLY_CHARS_MAX = 2_000
_CONFLICTS = ("conflict", "unresolved")
_FAILED_COMMANDS = ("check_failed", "setup_failed", "commit_failed")


def read_work(c: Context) -> None:
    with (
        held(c.caller, c.folder, "check") as session,
        quarantined(worktree_git(c.caller, session)) as git,
    ):
        require_not_busy(session, "checked")
        small = snapshot(git, for_checkpoint=True)
        whole = snapshot(git) if small.left_out else small
        start = history.starting_point(git, Refs(c.id), session.setup.place, whole.commit)
        changes = patches.changes(git, start, whole.tree)
    command = session_settings.for_checking(c.caller.home, session).check
    trees = e.Work(seq=session.loop.work_seq, tree=whole.tree, checkpoint_tree=small.tree)
    record_work(c, trees, changes, command, lambda: reading.reply(c.folder))


def record_work(
    c: Context,
    work: e.Work,
    changes: Sequence[patches.Change | FileChange],
    command: str | None,
    reply: Callable[[], str | None],
) -> None:
    paths = [(well_formed(each.path), each.status) for each in changes]
    paths += [(well_formed(each.old_path), "renamed") for each in changes if each.old_path]
    # The first reply is about the task. Later ones are only about what was sent back.
    said = (c.attempt.work and c.attempt.work.reply) or reply() or ""
    described = {
        "files": tuple(path for path, _ in paths[: min(len(changes), _FILES_NAMED_MAX)]),
        "files_changed": len(changes),
        "lines_added": sum(each.lines_added or 0 for each in changes),
        "lines_removed": sum(each.lines_removed or 0 for each in changes),
        "tests_changed": changed_tests.among(paths, command),
        "reply": cut(printable(said), _REPLY_CHARS_MAX),
    }
    c.record(e.WorkRead(session=c.id, work=work.model_copy(update=described)))


def check(c: Context) -> None:
    c.announce("check")
    result = checks.check(c.caller, c.folder)
    judged = c.session_now().check
    if result.verdict is not None and (judged is None or judged.tree != c.work.checkpoint_tree):
        c.record(e.WorkLapsed(session=c.id))
    elif result.verdict == "passed":
        c.record(e.Judged(session=c.id, gate="check"))
    else:
        object_to(c, "check", result, result.command)


def land(c: Context) -> None:
    c.announce("landing")
    settings = session_settings.for_landing(c.caller.home, c.session_now(), c.state.started.branch)
    results: list[MergeResult] = []

    def on_result(result: MergeResult) -> None:
        # This is recorded at once, so that what depends on it need not wait for the conflict marks.
        if result.outcome in ("landed", "up_to_date"):
            _landed(c, result, settings.check)
        results.append(result)

    options = queue.MergeOptions("squash", None, None, False, False, lambda tree: _guard(c, tree))
    # Marking reads every session's files, and the engine finds its own tasks' conflicts anyway.
    options = replace(options, marks_conflicts=not c.state.started.is_own_branch)
    queue.merge(c.caller, [c.folder], options, on_result)
    if (result := results[0]).code == "lapsed":
        c.record(e.WorkLapsed(session=c.id))
    elif result.outcome not in ("landed", "up_to_date"):
        object_to(c, "landing", result, settings.check)


def _guard(c: Context, tree: str) -> None:
    """Only the very files that were judged may land, and only while the user still wants that."""
    if tree != c.work.tree:
        raise Refusal("lapsed", "Its files have changed since they were judged.", "")
    session, now = c.session_now(), c.log.read()
    is_same_workflow = now.paused is None and now.generation == c.state.generation
    is_same_work = session.awaits_verdict and session.loop.work_seq == c.work.seq
    if not (is_same_workflow and is_same_work) or session.has_work:
        raise Refusal("withdrawn", "The user has stopped or steered it meanwhile.", "")


def _landed(c: Context, result: MergeResult, command: str | None) -> None:
    session = c.session_now()
    # A repeated step finds nothing new, and the commit is then that of the first time.
    earlier = session.landings[-1].commit if session.landings and session.landed else None
    c.end("landed", commit=result.commit or earlier)
    if result.checked and command and not (session.check and session.check.verdict == "passed"):
        event = Checked(
            verdict="passed", command=command, target=result.target, tree=c.work.checkpoint_tree
        )
        with contextlib.suppress(NucleicError):
            c.note(event, f"checked/{result.commit}")


def object_to(
    c: Context, gate: e.Gate, result: CheckResult | MergeResult, command: str | None
) -> None:
    """Records what the agent can fix, and raises anything else."""
    message, output = well_formed(result.message or ""), result.output or ""
    if result.code in _CONFLICTS:
        reason = f"It conflicts with {result.target} in {well_formed(named(result.files))}."
        objection = e.Objection(gate=gate, reason=reason, needs_target=True)
    elif result.code in _FAILED_COMMANDS:
        last_line = one_line("".join(last_lines(output, 1)))
        shown = command if result.code == "check_failed" else None
        objection = e.Objection(
            gate=gate,
            reason=f"{message} It ended with: {last_line}" if last_line else message,
            feedback=prompts.of_failed_command(message, shown, output),
            needs_target=True,
        )
    else:
        raise NucleicError(result.code or "", message, result.fix or "", result.exit_code)
    c.record(e.Judged(session=c.id, gate=gate, objection=objection))


def send_back(c: Context) -> None:
    objection, attempt = c.attempt.objection, c.attempt
    assert objection is not None
    about_conflict: list[str] = []
    if objection.needs_target and c.session_now().setup.place.target is not None:
        [result] = updates.update(
            c.caller, [c.folder], "merge", fix=True, hand_over=about_conflict.append
        )
        is_done = result.handed_over or result.outcome in ("updated", "up_to_date")
        # A failed check is worth sending even if the target's commits could not be brought in.
        if not is_done and not (objection.feedback and result.outcome == "refused"):
            raise NucleicError(
                result.code or "", result.message or "", result.fix or "", result.exit_code
            )
    if not (objection.feedback or about_conflict):  # The conflict has gone meanwhile.
        c.record(e.WorkLapsed(session=c.id))
        return
    with quarantined(worktree_git(c.caller, c.session_now())) as git:
        tree = snapshot(git).tree
    last_round = attempt.rounds_before + c.task.rounds
    prompt = prompts.feedback(attempt.rounds + 1, last_round, objection.feedback, *about_conflict)
    c.record(e.SentBack(session=c.id, prompt=well_formed(prompt), tree=tree))
