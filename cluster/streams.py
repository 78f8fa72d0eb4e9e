"""A placed session's events, which come from its node."""

import contextlib
import time
from collections.abc import Callable, Iterator

from nucleic.cluster.connections import LOST, NodeClient, node_client
from nucleic.core.errors import NucleicError
from nucleic.core.model import Json
from nucleic.core.transcript.records import Record
from nucleic.operations.caller import Caller
from nucleic.operations.sessions.following import Follower
from nucleic.store import placed

_LOOK_S = 0.2


def stored(
    caller: Caller, host: str, read: Callable[[NodeClient], Iterator[Record]]
) -> Iterator[Record]:
    with node_client(caller, host) as node:
        yield from read(node)


class PlacedFollower(Follower):
    """It waits while the session is queued or its node is out of reach, and misses no event."""

    def __init__(self, caller: Caller, session_id: str, arguments: Json) -> None:
        self._caller, self._id = caller, session_id
        self._arguments = {key: value for key, value in arguments.items() if key != "session"}
        self._stack = contextlib.ExitStack()
        self._follower: Follower | None = None
        self._has_given_notice = False
        self._connect()

    def poll(self, timeout_s: float) -> list[Record]:
        deadline = time.monotonic() + timeout_s
        while (follower := self._follower or self._connect()) is None:
            if time.monotonic() >= deadline:
                return []
            time.sleep(min(_LOOK_S, max(0.0, deadline - time.monotonic())))
        records = follower.poll(max(0.0, deadline - time.monotonic()))
        if records:
            self._arguments |= {"since": records[-1].seq, "last": None}
        elif (record := placed.read(self._caller.home, self._id)) and record.problem:
            self.close()  # The node may come back at another address.
        return records

    def close(self) -> None:
        self._follower = None
        self._stack.close()

    def _connect(self) -> Follower | None:
        record = placed.read(self._caller.home, self._id)
        if record is None or not record.is_started or record.session.host is None:
            self._arguments["last"] = None  # All of its events are still to come.
            return None
        try:
            if record.problem is None:
                with contextlib.ExitStack() as stack:
                    node = stack.enter_context(node_client(self._caller, record.session.host))
                    self._follower = stack.enter_context(node.follow(self._id, **self._arguments))
                    self._stack, self._has_given_notice = stack.pop_all(), False
                return self._follower
        except NucleicError as error:
            if error.code not in LOST:
                raise
        if not self._has_given_notice:
            self._caller.notify(f"{record.session.host} cannot be reached. Still trying.")
        self._has_given_notice = True
        return None
