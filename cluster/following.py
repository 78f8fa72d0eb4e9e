"""Keeps this machine's picture of the cluster's sessions true, and places those that are queued.

It keeps nothing that is not in the records, on the nodes or in Nomad, so it may be killed at any
moment. The sessions themselves go on without it.
"""

import contextlib
import os
import threading
import time
from collections import defaultdict
from functools import partial

from nucleic.broker.announcements import start_announcing
from nucleic.cluster import allocations, nodes, placing
from nucleic.cluster.node_follower import NodeFollower
from nucleic.core.errors import NucleicError
from nucleic.core.session.alerts import Alert, change_between
from nucleic.core.session.info import Session
from nucleic.operations.caller import Caller
from nucleic.operations.sessions.placed_feed import PlacedFeed
from nucleic.processes.actors import Mailbox, start_thread
from nucleic.store import cluster, placed
from nucleic.store.config.user_config import LiveConfig
from nucleic.store.home import Home
from nucleic.store.placed import Placed
from nucleic.store.runtime import CLUSTER, Runtime
from nucleic.workers.notifications import notify

_LOOK_S = 0.25
_NOMAD_S = 1.0  # How often Nomad is asked while a session is queued or a node is lost.
_RENEW_S = 60.0
_LINGER_S = 10.0


class ClusterFollower:
    def __init__(self, home: Home) -> None:
        self._home, self._runtime, self._config = home, Runtime.of(home), LiveConfig(home)
        self._records: list[Placed] = placed.current(home)
        self._nodes: dict[str, tuple[NodeFollower, threading.Thread]] = {}
        self._placing: dict[str, threading.Thread] = {}
        self._told: dict[str, Session] = {each.id: each.session for each in self._records}
        self._copying = Mailbox()
        self._renewed_at = time.monotonic()
        self._holding: set[str] = set()  # The sessions at work for which Nomad has been asked.

    def run(self) -> None:
        """Returns when no session has been on the cluster for a while."""
        start_announcing(self._runtime)
        start_thread("nomad", self._keep_asking_nomad)
        busy_at, feed = time.monotonic(), PlacedFeed(self._home)
        while time.monotonic() < busy_at + _LINGER_S:
            feed.update()
            if self._records is not feed.records:
                self._records = feed.records
                self._tell_user()
            self._follow_nodes()
            busy_at = time.monotonic() if self._records else busy_at
            time.sleep(_LOOK_S)

    def _caller(self) -> Caller:
        env = self._runtime.load_environment(CLUSTER) or dict(os.environ)
        return Caller(self._home, env, lambda _text: None)

    def _follow_nodes(self) -> None:
        by_node: dict[str, list[Placed]] = defaultdict(list)
        for record in self._records:
            if record.node is not None:
                by_node[record.node].append(record)
        for node in by_node.keys() | self._nodes.keys():
            follower, thread = self._nodes.pop(
                node, (NodeFollower(self._caller, node, self._copying), None)
            )
            follower.wanted = tuple(each.id for each in by_node[node])
            if follower.wanted:
                follower.host = by_node[node][0].session.host or ""
                is_running = thread is not None and thread.is_alive()
                self._nodes[node] = (
                    follower,
                    thread if thread and is_running else start_thread("node", follower.run),
                )

    def _tell_user(self) -> None:
        for record in self._records:
            session = record.session
            reason = change_between(self._told.get(record.id), session)
            if reason is not None:
                label = session.name if record.name_was_typed else record.id
                notify(self._home, self._config().notify, Alert(reason, record.id, label), CLUSTER)
        self._told = {each.id: each.session for each in self._records}

    def _keep_asking_nomad(self) -> None:
        """This has a thread of its own, since a server that is down answers slowly."""
        while True:
            if cluster.is_up(self._home):
                with contextlib.suppress(NucleicError, OSError):
                    self._ask_nomad(self._caller())
            time.sleep(_NOMAD_S)

    def _ask_nomad(self, caller: Caller) -> None:
        self._placing = {id: each for id, each in self._placing.items() if each.is_alive()}
        if queued := [r for r in self._records if placing.is_due(r) and r.id not in self._placing]:
            self._place(caller, queued)
        if any(not follower.is_reachable for follower, _ in list(self._nodes.values())):
            nodes.refresh(caller)  # The node may be back at another port.
        at_work = [each for each in self._records if _needs_allocation(each)]
        self._holding &= {each.id for each in at_work}
        for record in (each for each in at_work if each.id not in self._holding):
            # A follow-up does not wait for this, but Nomad then counts what the session takes.
            allocations.request(
                caller, record.id, placing.resources_of(record), only_node=record.node
            )
            self._holding.add(record.id)

    def _place(self, caller: Caller, queued: list[Placed]) -> None:
        try:
            known = allocations.look(caller)
        except NucleicError as error:
            for record in queued:
                placing.explain(caller, record.id, error.message)
            raise
        # A request avoids the nodes that were failing when it was made, and those may be repaired.
        if is_renewed := time.monotonic() > self._renewed_at + _RENEW_S:
            self._renewed_at = time.monotonic()
        for record in queued:
            found = known.get(record.id)
            is_blocked = found is not None and found.node is None and record.node is None
            if found and is_blocked and not is_renewed:
                placing.explain(caller, record.id, placing.reason_of(found))
            else:
                self._placing[record.id] = start_thread(
                    "placing", partial(_place, caller, record.id)
                )


def _place(caller: Caller, session_id: str) -> None:
    with contextlib.suppress(OSError):  # The disk may be full. It is tried again.
        placing.place_queued(caller, session_id)


def _needs_allocation(record: Placed) -> bool:
    session = record.session
    is_at_work = session.busy or session.status == "waiting"
    return record.is_started and is_at_work and record.problem is None and not session.is_child
