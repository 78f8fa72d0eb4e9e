"""Makes sure that Ctrl-C arrives as a KeyboardInterrupt, whatever code it meets."""

import _thread
import contextlib
import signal
import sys
import time
from collections.abc import Iterator
from types import FrameType

_RETRY_S = 0.1

_was_pressed = False
_has_arrived = False  # Whether it has reached the code that ends the command.
_is_repeat_due = False  # Whether the next signal is one that this module sent.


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
    global _has_arrived
    try:
        yield
    except BaseException as error:
        _has_arrived = _was_pressed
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


def _on_signal(_number: int, frame: FrameType | None) -> None:
    global _was_pressed, _is_repeat_due
    is_repeat, _is_repeat_due = _is_repeat_due, False
    if is_repeat and (_has_arrived or _is_being_handled()):
        return
    _was_pressed = True
    if _is_importing(frame):  # An optional import may fail in its place, and be passed over.
        _send_again()
    raise KeyboardInterrupt


def _on_unraisable(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python prints and drops an exception in a finalizer, so the signal is sent once more."""
    if isinstance(unraisable.exc_value, KeyboardInterrupt):
        _send_again()
    elif not _was_pressed:  # Otherwise it is from an object that Ctrl-C left half made.
        sys.__unraisablehook__(unraisable)


def _is_being_handled() -> bool:
    """A clean-up on the first one's way out must not be cut off by its repeat."""
    return isinstance(sys.exception(), KeyboardInterrupt)


def _is_importing(frame: FrameType | None) -> bool:
    while frame is not None and "importlib._bootstrap" not in frame.f_code.co_filename:
        frame = frame.f_back
    return frame is not None


def _send_again() -> None:
    """Sends the signal once more after a moment, unless the first has arrived by then."""

    def send(main_thread: int) -> None:
        global _is_repeat_due
        time.sleep(_RETRY_S)
        if not _has_arrived:
            _is_repeat_due = True
            signal.pthread_kill(main_thread, signal.SIGINT)

    _thread.start_new_thread(send, (_thread.get_ident(),))
