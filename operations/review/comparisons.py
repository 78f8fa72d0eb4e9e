"""Sets sessions side by side, and ranks their work."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.info import Session
from nucleic.core.session.spending import Spent
from nucleic.core.session.state import State
from nucleic.core.transcript.events import Changes
from nucleic.core.transcript.records import epoch_s
from nucleic.core.workflows.ranking import Candidate, why_ranked
from nucleic.operations.caller import Caller
from nucleic.operations.review import diffs
from nucleic.operations.review.comparison_results import Comparison
from nucleic.operations.review.results import Diff
from nucleic.operations.sessions import lookup, placed_lookup, reading
from nucleic.operations.workflows import landed_work
from nucleic.store import placed
from nucleic.store.home import Home
from nucleic.store.sessions import listing
from nucleic.store.shared_budgets import SharedBudgets
from nucleic.store.transcript.loading import load
from nucleic.store.workflows.logs import WorkflowLog

_COUNTS_ONLY = diffs.DiffOptions(turn=None, patch=False, binary=False, unseen=False, paths=())


def compare(caller: Caller, references: Sequence[str], group: str | None) -> list[Comparison]:
    if bool(references) == (group is not None):
        raise NucleicError(
            "usage",
            "A comparison takes either sessions or a group.",
            "name the sessions, or give --group GROUP",
            Exit.USAGE,
        )
    found = (
        placed_lookup.find(caller, each) or lookup.folder_of(caller, each) for each in references
    )
    ids = [each.id for each in found] or _members(caller, group)
    rows = [_row(caller, session_id) for session_id in dict.fromkeys(ids)]
    rows.sort(key=lambda row: row[0].rank)
    ranked = [None, *(candidate for candidate, _ in rows), None]
    return [
        replace(row, reason=why_ranked(candidate, ranked[place], ranked[place + 2]))
        for place, (candidate, row) in enumerate(rows)
    ]


def _members(caller: Caller, group: str | None) -> list[str]:
    """Leaves out the removed sessions of an earlier workflow that had the same name."""
    found = [s for s in lookup.sessions(caller, archived=True, group=group) if not s.read_only]
    if not found:
        raise NucleicError(
            "unknown_group",
            f"No session is in the group {group!r}.",
            Advice("see the groups with: ", NextCommand("ls", "--all")),
        )
    found.sort(key=lambda each: each.created_at or "")
    present = [each for each in found if each.status != "archived"]
    workflows = {each.workflow for each in present or found[-1:]}
    return [s.id for s in found if s.workflow in workflows or s.workflow_name is None]


def _row(caller: Caller, session_id: str) -> tuple[Candidate, Comparison]:
    if (record := placed.read(caller.home, session_id)) is not None:  # As its node last gave it.
        s = record.session
        return _ranked(s, s, s.cost_usd, has_changes=bool(s.lines_added or s.lines_removed))
    folder = caller.home.session(session_id)
    session, state = reading.session_in_full(caller, folder), load(folder).state
    if state.archived:  # Its files can no longer change, so its last verdicts stand.
        session = replace(
            session,
            verdict=state.check.verdict if state.check else None,
            review=state.review.verdict if state.review else None,
            review_summary=state.review.summary if state.review else None,
        )
    work = _work(caller, state)
    has_changes = bool(work.files if work else state.changes.files_changed)
    cost_usd = _cost(caller.home, state)
    return _ranked(session, work or state.changes, cost_usd, has_changes=has_changes)


def _ranked(
    session: Session, size: Session | Diff | Changes, cost_usd: float | None, *, has_changes: bool
) -> tuple[Candidate, Comparison]:
    row = Comparison(
        name=session.name,
        agent=session.agent,
        verdict=session.verdict,
        lines_added=size.lines_added or 0,
        lines_removed=size.lines_removed or 0,
        cost_usd=cost_usd,
        seconds=_seconds(session),
        session=session.id,
        status=session.status,
        review=session.review,
        review_summary=session.review_summary,
        rounds=session.rounds,
        tests_changed=session.tests_changed,
    )
    lines = row.lines_added + row.lines_removed
    return Candidate(row.name, row.verdict, row.review, lines, has_changes), row


def _work(caller: Caller, state: State) -> Diff | None:
    """Returns None if its files cannot be read, as before it has a worktree or after `prune`."""
    with contextlib.suppress(NucleicError):
        quiet = replace(caller, notify=lambda _text: None)
        work = diffs.diff(quiet, caller.home.session(state.id), None, _COUNTS_ONLY)
        if work.files or not state.landings:
            return work
        changes = landed_work.changes_of(state)
        return landed_work.combined(caller, state.setup.place.repo, changes, _COUNTS_ONLY)
    return None


def _cost(home: Home, state: State) -> float | None:
    if (membership := state.setup.workflow) is None:
        return state.spent.cost_usd
    spent = SharedBudgets(home.root).spent_by_session(membership.workflow)
    try:
        attempt = WorkflowLog(home, membership.workflow).read().attempts.get(state.id)
        reviewers = list(attempt.reviewers) if attempt else []
    except NucleicError:  # The workflow was removed.
        others = (listing.session(home, f) for f in map(home.session, spent) if f.path.exists())
        reviewers = [each.id for each in others if each.read_only and each.parent == state.id]
    return reduce(Spent.plus, (spent[id] for id in reviewers if id in spent), state.spent).cost_usd


def _seconds(session: Session) -> float | None:
    """From its start to the end of its last turn."""
    if session.created_at is None or not (session.busy or session.finished_at):
        return None
    until_s = time.time() if session.busy else epoch_s(session.finished_at or "")
    return round(max(0.0, until_s - epoch_s(session.created_at)), 1)
