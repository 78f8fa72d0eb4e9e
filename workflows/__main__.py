"""The engine's process, as the supervisor starts it."""

import os
import sys

from nucleic.processes.importing import without_collection

with without_collection():
    from nucleic.diagnostics.reports.crashes import report_exception
    from nucleic.processes.actors import crash, on_crash
    from nucleic.processes.daemons import raise_descriptor_limit
    from nucleic.store.home import Home
    from nucleic.store.locks import Lock, holder_of
    from nucleic.telemetry.log import log_to
    from nucleic.workflows.engine import Engine

_LOCK_WAIT_S = 0.5


def main(home: Home) -> None:
    log_to(home.logs / "engine.log")
    on_crash(lambda error: report_exception(home, None, error))
    lock = Lock.acquire(home.engine_lock, "engine", _LOCK_WAIT_S)
    supervisor = holder_of(home.supervisor_lock)
    if lock is not None and supervisor is not None and supervisor.role == "supervisor":
        raise_descriptor_limit()
        Engine(home).run()
    os._exit(0)


if __name__ == "__main__":
    try:
        main(Home.from_arguments(sys.argv[1:]))
    except Exception as error:
        crash(error)
