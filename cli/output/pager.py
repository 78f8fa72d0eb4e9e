"""Shows long text through the user's pager."""

import contextlib
import os
import shutil
import signal
import subprocess

from nucleic.cli.output.screen import Screen

_DEFAULTS = {"LESS": "FRX", "LV": "-c"}  # Git's own: keep colours, and leave if it all fits.
_CANNOT_RUN = (126, 127)


def page(screen: Screen, painted: str, pager: str | None) -> None:
    if pager is None or not _shown_by(pager, painted.encode(screen.stream.encoding, "nucleic")):
        screen.write(painted)


def _shown_by(pager: str, data: bytes) -> bool:
    if pager.isalnum() and shutil.which(pager) is None:  # Git's default need not be installed.
        return False
    # Ctrl-C is the pager's. If we left first, it would fight the shell for the terminal.
    earlier = signal.signal(signal.SIGINT, lambda _number, _frame: None)
    try:
        with contextlib.suppress(OSError):
            argv, env = ["/bin/sh", "-c", pager], _DEFAULTS | dict(os.environ)
            return subprocess.run(argv, input=data, env=env).returncode not in _CANNOT_RUN
        return False
    finally:
        signal.signal(signal.SIGINT, earlier)
