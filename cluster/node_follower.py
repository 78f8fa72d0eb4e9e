"""Follows one node's feed, and keeps the records of the sessions on it up to date."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from nucleic.cluster import records
from nucleic.cluster.connections import NodeClient, node_client
from nucleic.core.errors import NucleicError
from nucleic.core.session.info import Session
from nucleic.operations.caller import Caller
from nucleic.operations.sessions.changes import apply_changes
from nucleic.processes.actors import Mailbox
from nucleic.store import placed
from nucleic.store.placed import Placed
from nucleic.sync.travel import fetching
from nucleic.telemetry.log import log

_POLL_S = 0.25
_FIRST_RETRY_S = 0.25
_RETRY_S_MAX = 5.0


class NodeFollower:
    def __init__(self, caller: Callable[[], Caller], node: str, copying: Mailbox) -> None:
        self.is_reachable = True
        self.wanted: tuple[str, ...] = ()  # The ids of its sessions. Another thread sets this.
        self.host = ""
        self._caller, self._node = caller, node
        self._home = caller().home
        self._copying = copying
        self._copied: dict[str, int | None] = {}

    def run(self) -> None:
        """Returns once the node has no session of this machine any more."""
        retry_s = _FIRST_RETRY_S
        while self.wanted:
            try:
                with node_client(self._caller(), self.host) as node:
                    self._follow(node)
            except (NucleicError, OSError) as error:
                retry_s = _FIRST_RETRY_S if self.is_reachable else min(2 * retry_s, _RETRY_S_MAX)
                self._lose(error.message if isinstance(error, NucleicError) else str(error))
                time.sleep(retry_s)

    def _follow(self, node: NodeClient) -> None:
        sessions: dict[str, Session] | None = None
        stored: dict[str, Session | None] = {}
        with node.watch() as watcher:
            while self.wanted:
                if (changes := watcher.poll(_POLL_S)) is not None:
                    sessions, self.is_reachable = apply_changes(sessions or {}, changes), True
                    self._adopt_offspring(changes.sessions)
                # A session that was just placed may have been in the feed before it was wanted.
                for session_id in self.wanted if sessions is not None else ():
                    theirs = (sessions or {}).get(session_id)
                    if session_id not in stored or stored[session_id] != theirs:
                        self._store(node, session_id, theirs)
                        stored[session_id] = theirs

    def _store(self, node: NodeClient, session_id: str, theirs: Session | None) -> None:
        if (record := placed.read(self._home, session_id)) is None or record.node != self._node:
            return
        try:
            theirs = theirs or node.session(session_id, brief=True)  # It may have been removed.
            records.observe(self._home, node, record, theirs)
            self._copy_work(record, theirs)
        except NucleicError as error:
            if error.code != "unknown_session":
                raise
            if record.is_started:
                self._set_problem(session_id, f"{self.host} no longer has it")

    def _copy_work(self, record: Placed, theirs: Session) -> None:
        """Keeps each finished turn's work here too, since the node may be drained or lost next."""
        is_wanted = not (theirs.is_child or theirs.landed or record.session.workflow)
        is_at_rest = not theirs.busy and theirs.status not in ("waiting", "archived")
        if is_wanted and is_at_rest and self._copied.get(record.id) != theirs.finished_seq:
            self._copied[record.id] = theirs.finished_seq
            self._copying.post(partial(_take_work, self._caller(), self.host, record.id))

    def _adopt_offspring(self, sessions: list[Session]) -> None:
        for theirs in sessions:
            if theirs.parent in self.wanted and theirs.id not in self.wanted:
                parent = placed.read(self._home, theirs.parent or "")
                if parent is not None and records.adopt(self._home, parent, theirs):
                    self.wanted = (*self.wanted, theirs.id)

    def _lose(self, problem: str) -> None:
        if self.is_reachable:
            log("node_unreachable", "sync")
        self.is_reachable = False
        for session_id in self.wanted:
            self._set_problem(session_id, problem)

    def _set_problem(self, session_id: str, problem: str) -> None:
        with contextlib.suppress(OSError):
            records.change(
                self._home, session_id, lambda r: replace(r, problem=problem), durable=False
            )


def _take_work(caller: Caller, host: str, session_id: str) -> None:
    with contextlib.suppress(NucleicError, OSError), node_client(caller, host) as node:
        travel = node._travel()
        if (travelled := travel.travelled(session_id)) is not None:
            fetching.take_work(travel.peer, travelled, for_landing=False)
