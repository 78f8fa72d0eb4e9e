"""Both ends of the event stream. It only makes followers quick: the transcript is the truth."""

from collections.abc import Iterable, Sequence

import zmq

from nucleic.broker.messages import Batch, pack, rows_topic, state_topic
from nucleic.broker.sockets import connected, try_send
from nucleic.core.limits import BUS_BATCH_BYTES_MAX
from nucleic.store.runtime import Runtime


class Publisher:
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

    def receive(self, timeout_s: float) -> bytes | None:
        if not zmq.zmq_poll(self._readable, max(0, round(timeout_s * 1000))):
            return None
        _topic = self._socket.recv()
        return self._socket.recv()

    def close(self) -> None:
        self._socket.close()
