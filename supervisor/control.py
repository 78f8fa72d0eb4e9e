"""Starts, stops and asks after the service, from any process."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from nucleic.core.errors import NucleicError
from nucleic.core.info import ServiceStatus
from nucleic.processes import own
from nucleic.store.home import Home
from nucleic.store.locks import Lock, holder_of
from nucleic.store.runtime import Runtime

START_TIMEOUT_S = 30.0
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
        version=supervisor.version if supervisor else None,
    )


def start(home: Home) -> None:
    """Returns once the service takes commands. Of several that start at once, one stays."""
    Runtime.of(home)
    deadline, launches = time.monotonic() + START_TIMEOUT_S, 0
    reaper: threading.Thread | None = None
    while (holder := holder_of(home.supervisor_lock)) is None or not holder.ready:
        if holder is None and (reaper is None or not reaper.is_alive()):
            if launches == _LAUNCHES_MAX:
                raise _did_not_start(home, "it exits at once")
            child = own.start("nucleic.supervisor", home.as_arguments(), home.stderr_log)
            reaper, launches = threading.Thread(target=child.wait, daemon=True), launches + 1
            reaper.start()
        if time.monotonic() > deadline:
            raise _did_not_start(home, f"it was not ready within {START_TIMEOUT_S:.0f} s")
        time.sleep(_POLL_S)


def restart(home: Home) -> None:
    """Replaces the supervisor and the broker, as an upgrade needs. Workers run on."""
    with _service_ended(home):
        pass
    start(home)


def stop(home: Home) -> None:
    """Works whether or not the supervisor lives, since workers outlive it."""
    from nucleic.supervisor.settling import shut_down

    if home.supervisor_lock.exists():
        with _service_ended(home), ThreadPoolExecutor(max_workers=32) as pool:
            list(pool.map(lambda folder: shut_down(home, folder), home.session_folders()))
            Runtime.of(home).tidy()


def _service_ended(home: Home) -> Lock:
    """Holds the supervisor's place, so that no other starts until the caller is done."""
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
                "see which with: nucleic service status",
            )
    broker = holder_of(home.broker_lock)
    if broker is not None and broker.process is not None:
        broker.process.end(_STOP_GRACE_S)
    return lock


def _did_not_start(home: Home, cause: str) -> NucleicError:
    return NucleicError(
        "service_failed",
        f"The service did not start: {cause}. Its logs are in {home.logs}.",
        "watch it start with: nucleic service run",
    )
