"""Keeps one broker running. It is never given up on, since nothing else can take a command."""

import subprocess
import threading
import time

from nucleic.core.restart import CrashStreak, RestartPolicy
from nucleic.processes import own
from nucleic.processes.actors import Mailbox
from nucleic.processes.exits import ExitWatcher
from nucleic.processes.identity import Identity
from nucleic.processes.timers import Alarm
from nucleic.store.home import Home
from nucleic.store.locks import holder_of
from nucleic.store.runtime import Runtime
from nucleic.store.starts import note_start
from nucleic.telemetry.log import log

_POLICY = RestartPolicy(restarts_max=10**9, backoff_s=0.05, backoff_s_max=1.0, window_s=10.0)
_CHECK_S = 2.0
_GRACE_S = 2.0


class Brokerage:
    def __init__(self, home: Home, exits: ExitWatcher) -> None:
        self._home = home
        self._exits = exits
        self._socket = Runtime.of(home).commands_socket
        self._mailbox = Mailbox()
        self._alarm = Alarm(lambda: self._mailbox.post(self._tend))
        self._broker: Identity | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self._crashes = CrashStreak()
        self._is_closed = False
        self._mailbox.post(self._tend)

    def close(self) -> None:
        closed = threading.Event()

        def end() -> None:
            self._is_closed = True
            if self._broker is not None:
                self._broker.end(_GRACE_S)
            self._reap()
            closed.set()

        self._mailbox.post(end)
        closed.wait(3 * _GRACE_S)

    def _tend(self) -> None:
        if self._is_closed:
            return
        self._alarm.set(time.monotonic() + _CHECK_S)
        holder = holder_of(self._home.broker_lock)
        if self._broker is None:
            self._broker = holder.process if holder and holder.process else self._start()
            self._exits.watch(self._broker, lambda: self._mailbox.post(self._on_exit))
        elif holder is not None and holder.ready and not self._socket.exists():
            log("broker_socket_lost", "sync")  # Something cleaned the runtime folder.
            self._broker.end(_GRACE_S)

    def _start(self) -> Identity:
        note_start(self._home, "broker")
        self._child = own.start("nucleic.broker", self._home.as_arguments(), self._home.stderr_log)
        log("broker_started", "sync", pid=self._child.pid)
        return Identity.of(self._child.pid) or Identity(self._child.pid, 0, "")

    def _on_exit(self) -> None:
        self._reap()
        self._broker = None
        now = time.monotonic()
        self._alarm.set(now + (self._crashes.after_crash(_POLICY, now, 0) or 0.0))

    def _reap(self) -> None:
        if self._child is not None:
            code = self._child.wait()
            log("broker_exited", "sync", code=code)
            self._child = None
