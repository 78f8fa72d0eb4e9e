"""Gives each monitored session its own actor, so that a slow kill delays no other session."""

import functools
import threading
from collections.abc import Callable
from dataclasses import dataclass

from nucleic.processes.actors import Mailbox
from nucleic.supervisor.sessions.monitor import SessionMonitor, Tools


@dataclass
class _Post:
    monitor: SessionMonitor
    mailbox: Mailbox
    unhandled: int = 0


class SessionMonitors:
    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._mutex = threading.Lock()
        self._posts: dict[str, _Post] = {}

    def tell(self, session_id: str, call: Callable[[SessionMonitor], None]) -> None:
        with self._mutex:
            if session_id not in self._posts:
                folder = self._tools.home.session(session_id)
                monitor = SessionMonitor(
                    self._tools, folder, functools.partial(self._call_back, session_id)
                )
                self._posts[session_id] = _Post(monitor, Mailbox())
            post = self._posts[session_id]
            post.unhandled += 1
            post.mailbox.post(lambda: self._handle(session_id, post, call))

    def _call_back(self, session_id: str, call: Callable[[], None]) -> None:
        self.tell(session_id, lambda _monitor: call())

    def _handle(self, session_id: str, post: _Post, call: Callable[[SessionMonitor], None]) -> None:
        call(post.monitor)
        with self._mutex:
            post.unhandled -= 1
            if post.unhandled == 0 and post.monitor.is_at_rest:
                del self._posts[session_id]
                post.mailbox.close()
