"""Asks the kernel to report when a process exits, whether or not it is our child."""

import os
import selectors
from collections.abc import Callable

from nucleic.core.errors import NucleicError
from nucleic.processes import system
from nucleic.processes.identity import Identity


def require_exit_watching() -> None:
    try:
        os.close(system.exit_descriptor(os.getpid()))
    except OSError as error:
        raise NucleicError(
            "service_failed",
            f"The service cannot watch processes on this system: {error.strerror}.",
            "use Linux 5.3 or newer, and in a container allow the pidfd system calls",
        ) from None


class ExitWatcher:
    """`watch` may be called from any thread. Callbacks come on the one that calls `run`."""

    def __init__(self) -> None:
        # epoll and kqueue both notice a descriptor that is added while they wait.
        self._selector = selectors.DefaultSelector()

    def watch(self, process: Identity, on_exit: Callable[[], None]) -> None:
        try:
            descriptor = system.exit_descriptor(process.pid)
        except ProcessLookupError:
            on_exit()
            return
        if process.is_alive():  # Check after opening, in case the pid has just been reused.
            self._selector.register(descriptor, selectors.EVENT_READ, on_exit)
        else:
            os.close(descriptor)
            on_exit()

    def run(self) -> None:
        # Python's selector asks for as many events as it had descriptors, so keep one in it.
        never_readable, _ = os.pipe()
        self._selector.register(never_readable, selectors.EVENT_READ)
        while True:
            for key, _events in self._selector.select():
                self._selector.unregister(key.fd)
                os.close(key.fd)
                key.data()
