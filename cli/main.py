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
# Imports create this many objects and free almost none, so collecting sooner only delays a command.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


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
    instruction = os.environ.get("_NUCLEIC_COMPLETE")
    try:
        # Ctrl-C is held back for the moment that its handler takes to load.
        earlier_mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, [_signal.SIGINT])
        from nucleic.cli import ctrl_c

        ctrl_c.watch()
        _signal.pthread_sigmask(_signal.SIG_SETMASK, earlier_mask)
        with ctrl_c.unmasked():
            import gc

            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
            from nucleic.cli import running

            if instruction:
                from nucleic.cli.arguments.completion import complete
                from nucleic.cli.group import nucleic
    except KeyboardInterrupt:
        if not instruction:
            _say_nothing_was_done()
        raise
    try:
        code = complete(nucleic, instruction) if instruction else run(sys.argv[1:])
    finally:
        ctrl_c.stop_watching()
    if sys.argv[1:] in running.PLAIN_LISTINGS:
        os._exit(code)  # All is flushed, and taking the interpreter apart would add a tenth.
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
