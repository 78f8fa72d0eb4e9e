"""Keeps the broker running, and the service's other processes while they are wanted.

None of them is ever given up on.
"""

import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from nucleic.core.session.restart import CrashStreak, RestartPolicy
from nucleic.processes import daemons
from nucleic.processes.actors import Mailbox
from nucleic.processes.exits import ExitWatcher
from nucleic.processes.identity import Identity
from nucleic.processes.timers import Alarm
from nucleic.store import placed
from nucleic.store.config.user_config import LiveConfig
from nucleic.store.home import Home
from nucleic.store.locks import holder_of
from nucleic.store.page import needs_gateway
from nucleic.store.runtime import Runtime
from nucleic.store.start_counts import Process, note_start
from nucleic.store.workflows import markers
from nucleic.telemetry.log import log

_POLICY = RestartPolicy(restarts_max=10**9, backoff_s=0.05, backoff_s_max=1.0, window_s=10.0)
_CHECK_S = 2.0
_GRACE_S = 2.0


@dataclass(frozen=True)
class Daemon:
    kind: Process
    module: daemons.Module
    lock: Path
    is_wanted: Callable[[], bool] = lambda: True
    is_sound: Callable[[], bool] = lambda: True


def broker(home: Home) -> Daemon:
    """Its socket goes if something cleans the runtime folder."""
    socket = Runtime.of(home).commands_socket
    return Daemon("broker", "nucleic.broker", home.broker_lock, is_sound=socket.exists)


def gateway(home: Home) -> Daemon:
    """It leaves by itself when its settings change."""
    config = LiveConfig(home)
    return Daemon(
        "gateway", "nucleic.sync", home.gateway_lock, lambda: needs_gateway(home, config())
    )


def engine(home: Home) -> Daemon:
    """It leaves by itself when no workflow has anything to do."""
    return Daemon(
        "engine", "nucleic.workflows", home.engine_lock, lambda: bool(markers.awake(home))
    )


def cluster(home: Home) -> Daemon:
    """It leaves by itself when no session is on the cluster."""
    return Daemon(
        "cluster", "nucleic.cluster", home.cluster_lock, lambda: bool(placed.current_ids(home))
    )


class DaemonMonitor:
    def __init__(self, home: Home, exits: ExitWatcher, daemon: Daemon) -> None:
        self._home = home
        self._exits = exits
        self._daemon = daemon
        self._mailbox = Mailbox()
        self._alarm = Alarm(lambda: self._mailbox.post(self._tend))
        self._process: Identity | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self._crashes = CrashStreak()
        self._is_closed = False
        self._mailbox.post(self._tend)

    def look_now(self) -> None:
        self._mailbox.post(self._tend)

    def close(self) -> None:
        closed = threading.Event()

        def end() -> None:
            self._is_closed = True
            if self._process is not None:
                self._process.end(_GRACE_S)
            self._reap()
            closed.set()

        self._mailbox.post(end)
        closed.wait(3 * _GRACE_S)

    def _tend(self) -> None:
        if self._is_closed:
            return
        self._alarm.set(time.monotonic() + _CHECK_S)
        daemon, holder = self._daemon, holder_of(self._daemon.lock)
        if self._process is None and (holder is not None or daemon.is_wanted()):
            self._process = holder.process if holder and holder.process else self._start()
            self._exits.watch(self._process, lambda: self._mailbox.post(self._on_exit))
        elif self._process and holder is not None and holder.ready and not daemon.is_sound():
            log("service_unsound", "sync", kind=daemon.kind)
            self._process.end(_GRACE_S)

    def _start(self) -> Identity:
        note_start(self._home, self._daemon.kind)
        self._child = daemons.start(
            self._daemon.module, self._home.as_arguments(), self._home.stderr_log
        )
        log("service_started", "sync", kind=self._daemon.kind, pid=self._child.pid)
        return Identity.of(self._child.pid) or Identity(self._child.pid, 0, "")

    def _on_exit(self) -> None:
        self._reap()
        self._process = None
        now = time.monotonic()
        self._alarm.set(now + (self._crashes.after_crash(_POLICY, now, 0) or 0.0))

    def _reap(self) -> None:
        if self._child is not None:
            code = self._child.wait()
            log("service_exited", "sync", kind=self._daemon.kind, code=code)
            self._child = None
