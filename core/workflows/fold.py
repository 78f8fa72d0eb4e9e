"""Computes a workflow's state from its log. Every prefix of a log gives a state to go on from."""

from collections.abc import Iterable
from dataclasses import replace

from nucleic.core.workflows import entries as e
from nucleic.core.workflows.state import Attempt, Return, WorkflowState
from nucleic.core.workflows.watch import fold as watch_fold
from nucleic.core.workflows.watch.entries import WatchEntry


def begin(started: e.Started) -> WorkflowState:
    return WorkflowState(
        started, started.plan, started.boot_id, started.file, started.plan.budget_usd
    )


def fold(state: WorkflowState, entries: Iterable[e.Entry]) -> WorkflowState:
    for entry in entries:
        state = _apply(state, entry)
    return state


def _apply(s: WorkflowState, entry: e.Entry) -> WorkflowState:
    match entry:
        case e.Paused():
            return replace(s, paused=entry)
        case e.Resumed() if entry.command_id not in s.commands:
            return _resumed(s, entry)
        case WatchEntry():
            return replace(s, watch=watch_fold.apply(s.watch, entry))
        case e.Rested():
            return replace(s, rested=entry)
        case e.AttemptPlanned() if entry.session not in s.attempts:
            attempt = Attempt(entry, s.generation, entry.is_created)
            return replace(s, attempts={**s.attempts, entry.session: attempt})
        case e.AboutAttempt() if entry.session in s.attempts:
            attempt = _apply_to_attempt(s.attempts[entry.session], entry)
            rested = None if isinstance(entry, e.WorkRead | e.Reopened) else s.rested
            return replace(s, attempts={**s.attempts, entry.session: attempt}, rested=rested)
        case _:
            return s


def _resumed(s: WorkflowState, entry: e.Resumed) -> WorkflowState:
    tasks = {task.name: task for task in entry.plan.tasks}
    # A task that has landed stays as it was, whatever the file now says.
    tasks |= {name: task for name, task in s.tasks.items() if s.landed_attempt(name)}
    attempts = dict(s.attempts)
    for name in tasks.keys() & s.tasks.keys():
        old, new = s.tasks[name], tasks[name]
        if (old.check, old.is_checked, old.review) != (new.check, new.is_checked, new.review):
            for each in s.attempts_by_task[name]:
                attempts[each.session] = replace(_unjudged(each), gates_edited_in=s.generation + 1)
    return replace(
        s,
        plan=entry.plan.model_copy(update={"tasks": tuple(tasks.values())}),
        boot_id=entry.boot_id,
        file=entry.file or s.file,
        budget_usd=entry.budget_usd,
        attempts=attempts,
        generation=s.generation + 1,
        commands=(*s.commands, entry.command_id),
        paused=None,
        rested=None,
    )


def _apply_to_attempt(a: Attempt, entry: e.AboutAttempt) -> Attempt:
    match entry:
        case e.SessionCreated() if entry.created == a.session:
            return replace(a, is_created=True)
        case e.SessionCreated():
            return replace(a, has_reviewer=True)
        case e.WorkRead():
            # A verdict belongs to one exact tree.
            is_same = a.work is not None and a.work.tree == entry.work.tree
            a = replace(a if is_same else _unjudged(a), rounds=max(a.rounds, entry.work.rounds))
            return replace(a, work=entry.work, is_stale=False)
        case e.WorkLapsed():
            return replace(a, is_stale=True, lapses=a.lapses + 1, review=None, objection=None)
        case e.Judged() if a.generation < a.gates_edited_in:
            return a  # The old check or reviewer was still at work when the file was edited.
        case e.Judged() if entry.objection is None:
            return replace(a, passed=(*a.passed, entry.gate), review=None)
        case e.Judged():
            return replace(a, objection=entry.objection, review=None)
        case e.ReviewPlanned():
            reviewers = (*a.reviewers, entry.reviewer)
            return replace(a, review=entry, has_reviewer=False, reviewers=reviewers)
        case e.ReviewDropped():
            return replace(a, review=None)
        case e.SentBack() if a.work is not None and a.objection is not None:
            returned = Return(entry.prompt, entry.tree, a.work.seq, a.objection.reason)
            return replace(_unjudged(a), returned=returned, rounds=a.rounds + 1, lapses=0)
        case e.Delivered() if a.returned is not None:
            return replace(a, returned=replace(a.returned, prompt=None))
        case e.Ended():
            return replace(a, ending=entry, review=None, is_chosen=False)
        case e.Reopened():
            return _reopened(a, entry)
        case e.Halted():
            return replace(a, halted_in=entry.generation, review=None)
        case e.Removed():
            return replace(a, removed=(*a.removed, entry.removed))
        case _:
            return a


def _unjudged(a: Attempt) -> Attempt:
    return replace(a, passed=(), objection=None, review=None)


def _reopened(a: Attempt, entry: e.Reopened) -> Attempt:
    ending = a.ending
    a = replace(a, generation=entry.generation, openings=a.openings + 1, is_created=True)
    if ending is None:
        return a
    a = replace(a, ending=None, is_chosen=entry.is_chosen, is_stale=True, returned=None, lapses=0)
    if entry.is_chosen:
        return a
    # What failed is tried again, since the user may have mended its cause. The work as it now
    # stands is the first of a new set of rounds.
    rounds = a.rounds + entry.was_steered
    return replace(a, objection=None, rounds=rounds, rounds_before=rounds - 1)
