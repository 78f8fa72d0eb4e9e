"""Lets a thread wait for a termination signal, so that no work is done in a signal handler."""

import os
import signal

_ENDING = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Termination:
    """Create it on the main thread. After that, these signals only make `wait` return."""

    def __init__(self) -> None:
        self._signalled, waker = os.pipe()
        os.set_blocking(waker, False)
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
        for number in _ENDING:
            signal.signal(number, lambda *_: None)

    def wait(self) -> None:
        while os.read(self._signalled, 1)[0] not in _ENDING:
            pass
