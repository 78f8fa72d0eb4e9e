"""Starts and stops the service, and reports its status. Any process may call this module."""

import contextlib
import os
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import NucleicError
from nucleic.core.session.info import ServiceStatus
from nucleic.processes import daemons
from nucleic.processes.exits import require_exit_watching
from nucleic.store.home import Home
from nucleic.store.locks import Lock, holder_of
from nucleic.store.runtime import Runtime
from nucleic.supervisor.login.installation import Installation
from nucleic.supervisor.login.managers import Manager

START_TIMEOUT_S = 30.0
_MANAGED_START_S = 10.0
_STOP_GRACE_S = 5.0
_LAUNCHES_MAX = 5
_POLL_S = 0.01


def status(home: Home) -> ServiceStatus:
    supervisor, broker = holder_of(home.supervisor_lock), holder_of(home.broker_lock)
    if supervisor is not None and supervisor.role != "supervisor":
        supervisor = None
    return ServiceStatus(
        running=supervisor is not None,
        supervisor_pid=supervisor.pid if supervisor else None,
        broker_pid=broker.pid if broker else None,
        gateway_pid=gateway.pid if (gateway := holder_of(home.gateway_lock)) else None,
        version=supervisor.version if supervisor else None,
    )


def start(home: Home, env: Mapping[str, str] = os.environ) -> None:
    """Starts the service, and returns once it accepts commands.

    If several supervisors start at once, only one keeps running.
    """
    require_exit_watching()
    Runtime.of(home)
    installation = Installation.of(home, env)
    if installation and installation.fault is None and not status(home).running:
        # The manager may be unreachable, as it is from cron. The service then starts directly.
        with contextlib.suppress(NucleicError):
            _start_through(home, installation.manager)
    _start_directly(home)


def restart(home: Home, env: Mapping[str, str] = os.environ) -> None:
    """Replaces the supervisor and the broker, as an upgrade needs. The workers keep running."""
    _stop_login_job(home, env)
    _service_ended(home).release()
    start(home, env)


def hand_over(home: Home, manager: Manager) -> None:
    """Restarts the service through the login manager, and fails if the manager cannot do it."""
    with contextlib.suppress(NucleicError):
        manager.stop()
    _service_ended(home).release()
    _start_through(home, manager)
    # The manager has started the service, so this only waits until it is ready.
    _start_directly(home)


def stop(home: Home, env: Mapping[str, str] = os.environ) -> None:
    """Stops the service and its workers, even if the supervisor has already died."""
    from nucleic.store import placed
    from nucleic.store.workflows.logs import pause_all
    from nucleic.supervisor.sessions.offline_writes import shut_down

    _stop_login_job(home, env)
    if home.supervisor_lock.exists():
        with _service_ended(home), ThreadPoolExecutor(max_workers=32) as pool:
            pause_all(home)
            placed.pause_all(home)
            list(pool.map(lambda folder: shut_down(home, folder), home.current_folders()))
            Runtime.of(home).tidy()


def _stop_login_job(home: Home, env: Mapping[str, str]) -> None:
    """Stops the login job, or its manager would replace a killed or crashed supervisor."""
    if installation := Installation.of(home, env):
        with contextlib.suppress(NucleicError):
            installation.manager.stop()


def _start_through(home: Home, manager: Manager) -> None:
    manager.start()
    deadline = time.monotonic() + _MANAGED_START_S
    while not status(home).running:
        if time.monotonic() > deadline:
            raise _did_not_start(home, f"{manager.name} ran nothing in {_MANAGED_START_S:.0f} s")
        time.sleep(_POLL_S)


def _start_directly(home: Home) -> None:
    """Launches a supervisor whenever there is none, until one is ready."""
    deadline, launches = time.monotonic() + START_TIMEOUT_S, 0
    reaper: threading.Thread | None = None
    while (holder := holder_of(home.supervisor_lock)) is None or not holder.ready:
        if holder is None and (reaper is None or not reaper.is_alive()):
            if launches == _LAUNCHES_MAX:
                raise _did_not_start(home, "it exits at once")
            child = daemons.start("nucleic.supervisor", home.as_arguments(), home.stderr_log)
            reaper, launches = threading.Thread(target=child.wait, daemon=True), launches + 1
            reaper.start()
        if time.monotonic() > deadline:
            raise _did_not_start(home, f"it was not ready within {START_TIMEOUT_S:.0f} s")
        time.sleep(_POLL_S)


def _service_ended(home: Home) -> Lock:
    """Ends the service and returns the supervisor's lock, so that no new supervisor can start."""
    home.create()
    deadline = time.monotonic() + START_TIMEOUT_S
    while (lock := Lock.acquire(home.supervisor_lock, "stopping", _POLL_S)) is None:
        holder = holder_of(home.supervisor_lock)
        if holder is not None and holder.role == "supervisor" and holder.process is not None:
            holder.process.end(_STOP_GRACE_S)
        if time.monotonic() > deadline:
            raise NucleicError(
                "service_busy",
                f"The service cannot be stopped: another process holds {home.supervisor_lock}.",
                Advice("see which with: ", NextCommand("service", "status")),
            )
    for daemon in map(
        holder_of, (home.engine_lock, home.cluster_lock, home.gateway_lock, home.broker_lock)
    ):
        if daemon is not None and daemon.process is not None:
            daemon.process.end(_STOP_GRACE_S)
    return lock


def _did_not_start(home: Home, cause: str) -> NucleicError:
    return NucleicError(
        "service_failed",
        f"The service did not start: {cause}. Its logs are in {home.logs}.",
        Advice("watch it start with: ", NextCommand("service", "run")),
    )
