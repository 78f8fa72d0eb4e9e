"""Publishes and receives events. Any message may be lost, so readers also check the files."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import zmq

from nucleic.broker.messages import STATE_PREFIX, Batch, pack, rows_topic, session_of, state_topic
from nucleic.broker.sockets import connected, try_send
from nucleic.core.limits import BUS_BATCH_BYTES_MAX, BUS_QUEUE_MESSAGES_MAX
from nucleic.store.runtime import Runtime

# The broker passes each subscription on to every worker, and drops those that overflow a queue.
# So a subscriber to more sessions than this takes all announcements, and picks out its own.
_TOPICS_MAX = 8


class Publication(NamedTuple):
    topic: bytes
    payload: bytes


class Publisher:
    """Publishes the rows of one session for its worker."""

    def __init__(self, runtime: Runtime, session_id: str) -> None:
        self._socket = connected(zmq.PUB, runtime.publish_socket)
        self._rows_topic = rows_topic(session_id)
        self._state_topic = state_topic(session_id)

    def publish(self, first: int, lines: Sequence[bytes], *, state_changed: bool) -> None:
        rows = b"\n".join(lines)
        batch = Batch(first, rows if len(rows) <= BUS_BATCH_BYTES_MAX else b"")
        try_send(self._socket, [self._rows_topic, pack(batch)])
        if state_changed:
            try_send(self._socket, [self._state_topic, b""])

    def close(self) -> None:
        self._socket.close(linger=100)


class Subscriber:
    def __init__(self, runtime: Runtime, topics: Iterable[bytes]) -> None:
        self._socket = connected(zmq.SUB, runtime.subscribe_socket)
        self._readable = [(self._socket, int(zmq.POLLIN))]
        for topic in topics:
            self._socket.subscribe(topic)

    def receive(self, timeout_s: float) -> Publication | None:
        """Returns None if the time runs out."""
        if not zmq.zmq_poll(self._readable, max(0, math.ceil(timeout_s * 1000))):
            return None
        return Publication(self._socket.recv(), self._socket.recv())

    def close(self) -> None:
        self._socket.close()


class StateSubscriber:
    """Receives the ids of sessions whose state has changed, limited to `only` if it is given."""

    def __init__(self, runtime: Runtime, only: Iterable[str] | None) -> None:
        self._only = ids = None if only is None else set(only)
        is_wide = ids is None or len(ids) > _TOPICS_MAX
        topics = [STATE_PREFIX] if is_wide else map(state_topic, ids or ())
        self._subscriber = Subscriber(runtime, topics)

    def receive(self, timeout_s: float) -> set[str]:
        """Waits for one message, takes all that are queued, and returns their sessions' ids."""
        session_ids: set[str] = set()
        for _ in range(BUS_QUEUE_MESSAGES_MAX):  # A flood must not keep the caller here for ever.
            publication = self._subscriber.receive(0 if session_ids else timeout_s)
            if publication is None:
                break
            session_ids.add(session_of(publication.topic))
        return session_ids if self._only is None else session_ids & self._only

    def close(self) -> None:
        self._subscriber.close()
