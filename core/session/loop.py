"""The part of the fold that follows the loop which checks, reviews and lands a session's work.

The session itself knows when its work is waiting to be judged. So it never shows as idle between
the end of a turn and the engine's first step, however late the engine is.
"""

from dataclasses import replace

from nucleic.core.limits import PREVIEW_CHARS_MAX
from nucleic.core.session.state import Halt, Loop, Review, State
from nucleic.core.text.display import cut
from nucleic.core.transcript import events as e
from nucleic.core.transcript.records import Record


def begin(s: State) -> State:
    if (membership := s.setup.workflow) is None:
        return s
    loop = Loop() if membership.judged == "never" else Loop(is_on=True, round=1)
    return replace(s, loop=loop, awaits_dependencies=bool(membership.after))


def apply(s: State, record: Record) -> State:
    match event := record.event:
        case e.LoopAdvanced():
            return replace(s, loop=replace(s.loop, step=event.step, round=event.round))
        case e.Reviewed():
            summary = cut(event.summary, PREVIEW_CHARS_MAX)
            review = Review(record.seq, record.time, event.verdict, event.tree, summary)
            return replace(with_files(s, event.tree), review=review)
        case e.LoopEnded():
            return _ended(s, event, record)
        case e.LoopResumed():
            setup = s.setup.model_copy(update={"workflow": event.membership})
            is_on = event.membership.judged != "never"  # A removed workflow lets it go.
            s = replace(s, setup=setup, loop=replace(s.loop, is_on=is_on))
            return with_new_work(s, record.seq) if s.turns else s
        case e.DependenciesLanded() if s.awaits_dependencies:
            place = s.setup.place.model_copy(update={"base_commit": event.base_commit})
            setup = s.setup.model_copy(update={"place": place})
            return replace(s, setup=setup, awaits_dependencies=False)
        case _:
            return s


def with_new_work(s: State, seq: int) -> State:
    return replace(s, loop=replace(s.loop, work_seq=seq, step=None)) if s.loop.is_on else s


def restarted(s: State, seq: int) -> State:
    """Has the work judged afresh, if that was under way or had failed."""
    has_failed = s.halt is not None and s.halt.by_loop and s.turns > 0
    return with_new_work(s, seq) if s.loop.is_due or has_failed else s


def with_files(s: State, tree: str | None) -> State:
    """Drops the verdicts that were given for other files."""
    check = s.check if s.check and tree is not None and s.check.tree == tree else None
    return replace(s, check=check, review=s.review if s.review and s.review.tree == tree else None)


def is_reported_by_workflow(s: State) -> bool:
    """Whether the workflow notifies in the session's place, so that the user hears only once."""
    if (membership := s.setup.workflow) is None:
        return s.setup.parent in s.setup.shared_budgets  # A child reports to its parent.
    was_steered_since = s.finished is not None and s.finished.seq > s.loop.judged_seq
    is_in_named = membership.name is not None and (s.loop.is_on or not was_steered_since)
    return membership.is_reviewer or is_in_named


def _ended(s: State, event: e.LoopEnded, record: Record) -> State:
    stays_on = s.setup.workflow is not None and s.setup.workflow.judged == "always"
    loop = replace(
        s.loop,
        is_on=stays_on,
        judged_seq=event.work_seq if stays_on else record.seq,
        step=None,
        tests_changed=event.tests_changed,
    )
    has_moved_on = s.loop.work_seq > event.work_seq or s.agent_active or s.has_work
    s = replace(s, loop=loop)
    if event.outcome != "failed" or s.halt or (has_moved_on and not s.awaits_dependencies):
        return s
    return replace(s, halt=Halt("failed", record.time, event.reason, event.fix, by_loop=True))
