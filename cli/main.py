"""The entry point of the `nucleic` command.

Ctrl-C during this module's own imports would print a traceback, so it imports only what Python has
loaded already. Everything else is imported where Ctrl-C is handled.
"""

import _signal  # type: ignore[import-not-found]  # `signal` wraps this, and is not loaded yet.
import os
import sys

TYPE_CHECKING = False  # Importing it from `typing` would take several milliseconds.
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import NoReturn

INTERRUPTED = 130  # What a shell reports after Ctrl-C.
# Imports and long lists create this many objects and free almost none, so collecting sooner only
# delays a command.
OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> "NoReturn":
    try:
        code = _run_as_process()
    except KeyboardInterrupt:  # It came as the command was ending, or was pressed again.
        os._exit(INTERRUPTED)
    sys.exit(code)


def run(arguments: "Sequence[str]") -> int:
    """Runs one command and returns its exit code. It leaves the process's signals alone."""
    from nucleic.cli.running import run_command

    return run_command(arguments)


def _run_as_process() -> int:
    arguments, is_server_lost = sys.argv[1:], False
    try:
        # Ctrl-C is held back until something is ready to handle it.
        earlier_mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, [_signal.SIGINT])
        from nucleic.cli import thin_client

        try:
            if (code := thin_client.run_on_server(arguments)) is not None:
                os._exit(code)  # This process wrote nothing, so there is nothing to flush.
        except thin_client.ServerLostError:
            is_server_lost = True
        from nucleic.cli import ctrl_c

        ctrl_c.watch()
        _signal.pthread_sigmask(_signal.SIG_SETMASK, earlier_mask)
        with ctrl_c.unmasked():
            import gc

            gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
            from nucleic.cli.running import report_lost_server, run_command_or_complete
    except KeyboardInterrupt:
        if not is_server_lost and not os.environ.get("_NUCLEIC_COMPLETE"):
            _say_nothing_was_done()
        raise
    try:
        code = (report_lost_server if is_server_lost else run_command_or_complete)(arguments)
    finally:
        ctrl_c.stop_watching()
    gc.freeze()  # Python would otherwise go through every object several times as it exits.
    return code


def _say_nothing_was_done() -> None:
    """The modules that would word and print this may be the ones whose import was cut off."""
    text = "Interrupted before the command began, so nothing was changed."
    if "--json" in sys.argv:
        text = f'{{"error": {{"code": "interrupted", "message": "{text}", "fix": "run it again"}}}}'
    try:
        os.write(2, f"{text}\n".encode())
    except OSError:
        return
