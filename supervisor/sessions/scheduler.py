"""Decides when a parked session, which waits for a slot with no process, gets a worker again.

The transcript says that a session is parked and since when it has waited, so a new supervisor
builds the same queue. The worker still takes the slot itself, and so enforces the limit.
"""

import contextlib
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from nucleic.core.session.state import State
from nucleic.processes.timers import Alarm
from nucleic.store.config.user_config import LiveConfig
from nucleic.store.home import SESSION_ID
from nucleic.store.runtime import Runtime
from nucleic.store.sessions.slot_queue import POLL_S, SlotQueue, parked_name


@dataclass
class _Pool:
    queue: SlotQueue
    limit: Callable[[], int]
    # Maps each session's id to its file's name.
    waiting: dict[str, str] = field(default_factory=dict)

    def has_room_for(self, name: str) -> bool:
        self.queue.park(name)
        limit = self.limit()
        return self.queue.count_ahead(name, limit) < limit


class Scheduler:
    def __init__(self, runtime: Runtime, config: LiveConfig, wake: Callable[[str], None]) -> None:
        """`wake` is called with the id of each waiting session for which there is room."""
        self._turns = _Pool(SlotQueue(runtime.slots, lambda: True), lambda: config().max_running)
        self._setups = _Pool(
            SlotQueue(runtime.setup_slots, lambda: True), lambda: config().max_starting
        )
        self._pools = (self._turns, self._setups)
        self._wake = wake
        self._mutex = threading.Lock()
        self._alarm = Alarm(self._wake_those_with_room)

    def ids_with_a_place(self) -> set[str]:
        """Returns the ids of the parked sessions in the queue.

        Some may have stopped or gone since.
        """
        ids = (id for pool in self._pools for id in pool.queue.parked().values())
        return set(filter(SESSION_ID.fullmatch, ids))

    def admit(self, state: State) -> bool:
        """Whether a parked session may have its worker now. If not, it is woken later."""
        own_pool = self._setups if state.setup_due else self._turns
        name = parked_name(state.in_line_since, state.id)
        with self._mutex:
            for pool in self._pools:
                pool.waiting.pop(state.id, None)
                pool.queue.unpark(state.id, keep=name if pool is own_pool else None)
            if own_pool.has_room_for(name):
                return True  # Its file stays until its worker has joined the queue.
            own_pool.waiting[state.id] = name
        self._alarm.set(time.monotonic() + POLL_S)
        return False

    def withdraw(self, session_id: str) -> None:
        """Removes a session from the queues when it has no worker and no longer waits for one."""
        with self._mutex, contextlib.suppress(OSError):
            for pool in self._pools:
                pool.waiting.pop(session_id, None)
                pool.queue.unpark(session_id)

    def _wake_those_with_room(self) -> None:
        with self._mutex:
            ready = [id for pool in self._pools if pool.waiting for id in _take_ready(pool)]
            if any(pool.waiting for pool in self._pools):
                self._alarm.set(time.monotonic() + POLL_S)
        for session_id in ready:
            self._wake(session_id)


def _take_ready(pool: _Pool) -> list[str]:
    ready = []
    with contextlib.suppress(OSError):  # The disk may be full. The next check tries again.
        if not pool.queue.folder.is_dir() or pool.queue.may_have_changed():
            for session_id, name in sorted(pool.waiting.items(), key=lambda item: item[1]):
                if not pool.has_room_for(name):
                    break
                del pool.waiting[session_id]
                ready.append(session_id)
    return ready
