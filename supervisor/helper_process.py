"""The main function of a process that the supervisor starts only while it is wanted."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from nucleic.diagnostics.reports.crashes import report_exception
from nucleic.processes.actors import crash, on_crash
from nucleic.processes.daemons import raise_descriptor_limit
from nucleic.store.home import Home
from nucleic.store.locks import Lock, holder_of
from nucleic.telemetry.log import log_to

_LOCK_WAIT_S = 0.5


def serve(role: str, lock_of: Callable[[Home], Path], work: Callable[[Home], None]) -> NoReturn:
    """Does the work, unless another such process does or the service is being stopped."""
    try:
        home = Home.from_arguments(sys.argv[1:])
        log_to(home.logs / f"{role}.log")
        on_crash(lambda error: report_exception(home, None, error))
        lock = Lock.acquire(lock_of(home), role, _LOCK_WAIT_S)
        supervisor = holder_of(home.supervisor_lock)
        if lock is not None and supervisor is not None and supervisor.role == "supervisor":
            raise_descriptor_limit()
            work(home)
    except Exception as error:
        crash(error)
    os._exit(0)
