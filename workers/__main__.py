"""The worker process. It loads everything first, then waits to be given a session."""

import gc
import sys
import threading

from nucleic.processes.importing import without_collection

with without_collection():
    import hashlib
    import sysconfig

    from nucleic.core.model import Model, build_schemas
    from nucleic.diagnostics.event_log import inspect_all_events
    from nucleic.diagnostics.reports.crashes import report_exception
    from nucleic.processes.actors import crash, on_crash
    from nucleic.processes.fork_server import await_job
    from nucleic.processes.signals import Termination
    from nucleic.processes.system import adopt_orphans, load_c_library
    from nucleic.store.config.toml_files import Table
    from nucleic.store.home import Home
    from nucleic.store.locks import Lock
    from nucleic.store.transcript.loading import load
    from nucleic.telemetry.log import load_logger, log_to
    from nucleic.workers.runtime.worker import Worker

    # Each worker would otherwise do this at first use, and keep the result in memory of its own.
    build_schemas(Model, Table)
    inspect_all_events()
    hashlib.sha256()  # This sets up OpenSSL.
    load_logger()
    load_c_library()
    sysconfig.get_paths()  # The logger asks for these.

_LOCK_WAIT_S = 2.0
# This is more objects than one large read of the agent's output creates and frees.
_OBJECTS_BETWEEN_COLLECTIONS = 10_000


def main(home: Home) -> None:
    # A collection would write to every object, and so copy the memory shared with the spare.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if sys.version_info < (3, 12):
        # Each entry that a worker replaced in this cache would cost it a copy of a shared page.
        sys._clear_type_cache()
    if (session_id := await_job()) is None:
        return  # This process is a spare, and its supervisor has exited.
    adopt_orphans()
    folder = home.session(session_id)
    log_to(folder.log)
    on_crash(lambda error: report_exception(home, folder, error))
    termination = Termination()
    lock = Lock.acquire(folder.lock, "worker", _LOCK_WAIT_S)
    # The session may have been killed or stopped while this process was starting.
    if lock is None or folder.kill_intent.exists() or not load(folder).state.needs_worker:
        return
    worker = Worker(home, folder, lock)
    worker.start()
    termination.wait()
    worker.shut_down()
    threading.Event().wait()  # The session actor ends the process.


if __name__ == "__main__":
    try:
        main(Home.from_arguments(sys.argv[1:]))
    except Exception as error:
        crash(error)
