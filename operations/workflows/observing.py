"""Keeps what the engine and clients know of one workflow up to date."""

import contextlib
import os
import time
from dataclasses import replace

from nucleic.core.errors import NucleicError
from nucleic.core.session.info import Session
from nucleic.core.workflows import status
from nucleic.core.workflows.info import Workflow
from nucleic.core.workflows.state import Seen, Surroundings, WorkflowState, sessions_to_watch
from nucleic.operations.sessions.fingerprints import Fingerprint, Fingerprinter
from nucleic.processes.system import boot_id
from nucleic.store import placed
from nucleic.store.config.user_config import LiveConfig
from nucleic.store.home import Home
from nucleic.store.locks import holder_of
from nucleic.store.sessions import listing
from nucleic.store.shared_budgets import SharedBudgets
from nucleic.store.transcript.loading import load
from nucleic.store.workflows.logs import WorkflowLog
from nucleic.worktrees import history
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs


class Observer:
    """Each look reads only the log's new entries, and the sessions whose files have changed."""

    def __init__(self, home: Home, workflow: str) -> None:
        self.log = WorkflowLog(home, workflow)
        self._home = home
        self._config = LiveConfig(home)
        self._budgets = SharedBudgets(home.root)
        self._known: dict[str, tuple[Fingerprinter, Fingerprint, Seen]] = {}

    def look(self) -> tuple[WorkflowState, Surroundings]:
        state = self.log.read()
        has_supervisor = holder_of(self._home.supervisor_lock) is not None
        sessions = self._sessions(sessions_to_watch(state), has_supervisor)
        awaited = {id for seen in sessions.values() for id in seen.awaited}
        sessions |= self._sessions(awaited, has_supervisor)
        self._known = {id: known for id, known in self._known.items() if id in sessions}
        excess = self._budgets.excess(state.id) if state.budget_usd else None
        is_divided = state.budget_usd and any(task.cluster for task in state.plan.tasks)
        spent = self._budgets.spent_by_session(state.id) if is_divided else {}
        spent_usd = {id: each.cost_usd or 0 for id, each in spent.items()}
        return state, Surroundings(
            sessions, boot_id(), self._config().max_running, excess, spent_usd
        )

    def described(self) -> Workflow:
        state, around = self.look()
        spent = self._budgets.spent_by_session(state.id)
        return status.describe(state, around, spent, time.time())

    def _sessions(self, ids: set[str], has_supervisor: bool) -> dict[str, Seen]:
        found = {id: self._session(id, has_supervisor) for id in ids}
        return {id: seen for id, seen in found.items() if seen is not None}

    def _session(self, session_id: str, has_supervisor: bool) -> Seen | None:
        known, folder = self._known.get(session_id), self._home.session(session_id)
        fingerprinter = known[0] if known else Fingerprinter(folder)
        fingerprint = fingerprinter.take(has_supervisor=has_supervisor)
        if known is not None and known[1] == fingerprint:
            return known[2]
        if (seen := read_session(self._home, session_id)) is not None:
            self._known[session_id] = (fingerprinter, fingerprint, seen)
        return seen


def read_session(home: Home, session_id: str) -> Seen | None:
    folder = home.session(session_id)
    if not folder.path.exists():
        record = placed.read(home, session_id)
        return _placed(placed.shown(home, [record])[0]) if record else None
    session = listing.session(home, folder)
    try:
        state = load(folder).state
    except (NucleicError, OSError):
        return Seen(session)
    if state.seq != session.seq and not state.agent_active:
        session = listing.session(home, folder)
    seen = Seen.of(session, state)
    # If a row came between the two reads, the next look will find it, and nothing is due till then.
    return seen if state.seq == session.seq else replace(seen, is_ready=False)


def _placed(session: Session) -> Seen:
    commit = None
    if session.landed_commit and session.repo:
        with contextlib.suppress(NucleicError):
            git = Git(session.repo, os.environ)
            tip = history.branch_tip(git, session.target)
            commit = tip and history.landed_commit(git, Refs(session.id), tip)
    return Seen.of_placed(session, commit)
