"""Gives each monitored session its own actor, so that a slow kill delays no other session."""

import functools
import threading
from collections.abc import Callable
from dataclasses import dataclass

from nucleic.processes.actors import Mailbox
from nucleic.supervisor.sessions.monitor import SessionMonitor, Tools


@dataclass
class _MonitorActor:
    monitor: SessionMonitor
    mailbox: Mailbox
    unhandled: int = 0


class SessionMonitors:
    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._mutex = threading.Lock()
        self._actors: dict[str, _MonitorActor] = {}

    def tell(self, session_id: str, call: Callable[[SessionMonitor], None]) -> None:
        with self._mutex:
            if session_id not in self._actors:
                folder = self._tools.home.session(session_id)
                monitor = SessionMonitor(
                    self._tools, folder, functools.partial(self._call_back, session_id)
                )
                self._actors[session_id] = _MonitorActor(monitor, Mailbox())
            actor = self._actors[session_id]
            actor.unhandled += 1
            actor.mailbox.post(lambda: self._handle(session_id, actor, call))

    def _call_back(self, session_id: str, call: Callable[[], None]) -> None:
        self.tell(session_id, lambda _monitor: call())

    def _handle(
        self, session_id: str, actor: _MonitorActor, call: Callable[[SessionMonitor], None]
    ) -> None:
        call(actor.monitor)
        with self._mutex:
            actor.unhandled -= 1
            if actor.unhandled == 0 and actor.monitor.is_at_rest:
                del self._actors[session_id]
                actor.mailbox.close()
