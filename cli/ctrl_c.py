"""Makes sure that Ctrl-C arrives as a KeyboardInterrupt, whatever code it meets."""

import _thread
import contextlib
import signal
import sys
import time
from collections.abc import Iterator
from types import FrameType

_RETRY_S = 0.01

_was_pressed = False


def watch() -> None:
    """Call it on the main thread. A job that a shell told to ignore Ctrl-C goes on ignoring it."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _on_signal)
        sys.unraisablehook = _on_unraisable


def stop_watching() -> None:
    """While Python shuts down nothing can catch an exception, so Ctrl-C then ends it at once."""
    if signal.getsignal(signal.SIGINT) in (_on_signal, signal.default_int_handler):
        signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextlib.contextmanager
def unmasked() -> Iterator[None]:
    """An import or a clean-up that Ctrl-C cuts off may raise some other error in its place."""
    try:
        yield
    except BaseException as error:
        if _was_pressed and not isinstance(error, KeyboardInterrupt | SystemExit):
            raise KeyboardInterrupt from error
        raise


@contextlib.contextmanager
def left_to_asyncio() -> Iterator[None]:
    """Asyncio cancels its tasks in good order only if it finds Python's own handler in place."""
    is_watched = signal.getsignal(signal.SIGINT) is _on_signal
    if is_watched:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        if is_watched:
            signal.signal(signal.SIGINT, _on_signal)


def _on_signal(_number: int, _frame: FrameType | None) -> None:
    global _was_pressed
    _was_pressed = True
    raise KeyboardInterrupt


def _on_unraisable(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python prints and drops an exception in a finalizer, so the signal is sent once more."""
    if isinstance(unraisable.exc_value, KeyboardInterrupt):
        _thread.start_new_thread(_signal_soon, (_thread.get_ident(),))
    elif not _was_pressed:  # Otherwise it is from an object that Ctrl-C left half made.
        sys.__unraisablehook__(unraisable)


def _signal_soon(thread: int) -> None:
    time.sleep(_RETRY_S)
    signal.pthread_kill(thread, signal.SIGINT)
