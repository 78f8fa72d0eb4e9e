"""The supervisor. Each home has one, and it stores no state of its own."""

import contextlib
import fcntl
import os
import threading
import time
from collections.abc import Callable

from nucleic.broker.announcements import announce_change, start_announcing
from nucleic.broker.messages import SUPERVISOR
from nucleic.broker.serving import Endpoint, Incoming
from nucleic.core.errors import NucleicError
from nucleic.core.session.commands import Create, Probe, WakeEngine
from nucleic.diagnostics.reports.crashes import report_exception
from nucleic.processes.actors import Mailbox, on_crash, start_thread
from nucleic.processes.daemons import raise_descriptor_limit
from nucleic.processes.exits import ExitWatcher, require_exit_watching
from nucleic.processes.signals import Termination
from nucleic.store.config.user_config import LiveConfig
from nucleic.store.home import SESSION_ID, Home
from nucleic.store.locks import Lock, holder_of, try_flock
from nucleic.store.runtime import Runtime
from nucleic.store.sessions import archive
from nucleic.store.sessions.orphans import find_orphans
from nucleic.store.start_counts import note_start
from nucleic.store.workflows import markers
from nucleic.supervisor import daemon_monitor
from nucleic.supervisor.command_servers import CommandServers
from nucleic.supervisor.indexer import Indexer
from nucleic.supervisor.probes import probe
from nucleic.supervisor.sessions.creation import register
from nucleic.supervisor.sessions.monitor import SessionMonitor, Tools
from nucleic.supervisor.sessions.monitors import SessionMonitors
from nucleic.supervisor.sessions.offline_writes import may_need_attention
from nucleic.supervisor.sessions.scheduler import Scheduler
from nucleic.supervisor.sessions.spawner import Spawner
from nucleic.telemetry.log import log, log_to

_LOCK_WAIT_S = 0.2
_BROKER_WAIT_S = 25.0


def serve(home: Home, on_ready: Callable[[], None]) -> bool:
    """Runs the supervisor until it is asked to end, and leaves the workers running.

    Returns False if the home already has a supervisor.
    """
    require_exit_watching()
    runtime = Runtime.of(home)
    termination = Termination()
    lock = Lock.acquire(home.supervisor_lock, "supervisor", _LOCK_WAIT_S)
    if lock is None:
        return False
    with lock:
        log_to(home.logs / "supervisor.log")
        on_crash(lambda error: report_exception(home, None, error))
        note_start(home, "supervisor")
        raise_descriptor_limit()
        # systemd skips a locked folder when it cleans old files out of /tmp.
        try_flock(os.open(runtime.path, os.O_RDONLY), fcntl.LOCK_SH)
        runtime.protect_older_files()
        supervisor = Supervisor(home, runtime)
        try:
            _wait_for_broker(home)
            lock.announce(ready=True)
            log("supervisor_ready")
            on_ready()
            start_thread("survey", supervisor.survey)
            termination.wait()
        finally:
            supervisor.close()
            log("supervisor_left")
    return True


class Supervisor:
    def __init__(self, home: Home, runtime: Runtime) -> None:
        self._home = home
        start_announcing(runtime)
        exits = ExitWatcher()
        start_thread("exits", exits.run)
        daemons = (
            daemon_monitor.engine(home),
            daemon_monitor.cluster(home),
            daemon_monitor.gateway(home),
            daemon_monitor.broker(home),
        )
        self._daemon_monitors = [
            daemon_monitor.DaemonMonitor(home, exits, daemon) for daemon in daemons
        ]
        config = LiveConfig(home)
        self._spawner = Spawner(home, config)
        self._spawner.replenish()
        scheduler = Scheduler(runtime, config, self._reconcile)
        self._monitors = SessionMonitors(Tools(home, config, self._spawner, exits, scheduler))
        self._indexer = Indexer(home)
        start_thread("index", self._indexer.run)
        self._creations = Mailbox()
        self._creating = threading.Lock()
        for folder in filter(may_need_attention, home.current_folders()):
            self._reconcile(folder.id)
        for session_id in scheduler.ids_with_a_place():
            self._reconcile(session_id)  # A place that is no longer needed would block the queue.
        self._command_servers = CommandServers(home, runtime)
        start_thread("commands", self._command_servers.run)
        self._endpoint = Endpoint(runtime, SUPERVISOR)
        start_thread("bus", lambda: self._endpoint.run(self._route))

    def survey(self) -> None:
        """Repair the archive markers, and count orphaned worktrees, which only a person deletes."""
        home = self._home
        with contextlib.suppress(NucleicError, OSError):
            for folder in filter(may_need_attention, archive.unmark_outdated(home)):
                self._reconcile(folder.id)
            for folder in home.current_folders():
                if not may_need_attention(folder):
                    with self._creating:  # A new session may be about to reuse this id.
                        archive.mark(home, folder)
            if orphans := find_orphans(home):
                log("orphans_found", "worktree", count=len(orphans))

    def close(self) -> None:
        self._endpoint.stop()
        self._command_servers.close()
        self._indexer.close()
        self._spawner.close()
        for monitor in self._daemon_monitors:
            monitor.close()

    def _start_wanted_daemons(self) -> None:
        for monitor in self._daemon_monitors:
            monitor.look_now()

    def _reconcile(self, session_id: str) -> None:
        self._monitors.tell(session_id, SessionMonitor.reconcile)

    def _route(self, incoming: Incoming) -> None:
        command = incoming.command

        def hand_to(monitor: SessionMonitor) -> None:
            incoming.serve(lambda: monitor.on_command(incoming.id, command))

        if not SESSION_ID.fullmatch(incoming.session):
            incoming.serve(lambda: False)
        elif isinstance(command, Create):
            self._creations.post(lambda: incoming.serve(lambda: self._create(incoming, command)))
        elif isinstance(command, WakeEngine):
            self._start_wanted_daemons()
            incoming.serve(lambda: True)
        elif isinstance(command, Probe):
            # The probe gets its own thread, since macOS may block it until the user answers a
            # dialog.
            start_thread(
                "probe", lambda: incoming.answer(probe(self._home, incoming.session, command))
            )
        else:
            self._monitors.tell(incoming.session, hand_to)

    def _create(self, incoming: Incoming, command: Create) -> bool:
        with self._creating:
            register(self._home, self._home.session(incoming.session), incoming.id, command)
        announce_change(incoming.session)
        self._reconcile(incoming.session)
        if (membership := command.draft.workflow) is not None:
            markers.wake(self._home, membership.workflow)
            self._start_wanted_daemons()
        return True


def _wait_for_broker(home: Home) -> None:
    deadline = time.monotonic() + _BROKER_WAIT_S
    while (holder := holder_of(home.broker_lock)) is None or not holder.ready:
        if time.monotonic() > deadline:
            raise NucleicError(
                "service_failed", "The broker did not start.", f"see {home.stderr_log}"
            )
        time.sleep(0.01)
