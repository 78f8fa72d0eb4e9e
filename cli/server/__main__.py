"""The command server. It loads the commands once, and then runs one at a time.

Its stdin is a socket to the supervisor. It writes a byte there whenever it is free, and the
supervisor answers with a client's connection. It never forks, because that is unsafe on macOS.
"""

import contextlib
import gc
import os
import socket
import threading

from nucleic.processes.importing import without_collection

with without_collection():
    import psutil

    from nucleic.cli import ctrl_c
    from nucleic.cli.group import load_command
    from nucleic.cli.main import OBJECTS_BETWEEN_COLLECTIONS
    from nucleic.cli.server.job import Job
    from nucleic.cli.server.loaded_code import LoadedCode
    from nucleic.cli.thin_client import SERVED
    from nucleic.processes.daemons import raise_descriptor_limit

    for name in SERVED:
        load_command(name)

_MEMORY_BYTES_MAX = 200 * 1024 * 1024


def main() -> None:
    supervisor = socket.socket(fileno=os.dup(0))
    ctrl_c.watch()
    raise_descriptor_limit()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    code = LoadedCode()
    supervisor.sendall(b"1")
    while descriptors := socket.recv_fds(supervisor, 1, 1)[1]:
        os.set_inheritable(descriptors[0], False)
        with socket.socket(fileno=descriptors[0]) as connection:
            if code.has_changed():
                return
            job = Job(connection)
            job.run()
        if job.was_interrupted or not _is_as_new():
            return
        supervisor.sendall(b"1")
        gc.collect()  # This closes whatever the command left open.
        if code.note_new_modules():
            gc.freeze()


def _is_as_new() -> bool:
    """A thread that is left could write to the streams of the next command."""
    return threading.active_count() == 1 and psutil.Process().memory_info().rss < _MEMORY_BYTES_MAX


if __name__ == "__main__":
    with contextlib.suppress(ConnectionError, KeyboardInterrupt):
        main()
    os._exit(0)
