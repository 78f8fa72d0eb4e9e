"""Counts the starts of each service process, in a file that grows by one byte per start."""

import contextlib
import os
from typing import Literal

from nucleic.store.home import Home

Process = Literal["supervisor", "broker", "gateway", "engine", "cluster"]
# The other two leave whenever they have nothing to do, so their starts say nothing about faults.
PROCESSES: tuple[Process, ...] = ("supervisor", "broker", "gateway")


def note_start(home: Home, process: Process) -> None:
    with contextlib.suppress(OSError):  # A full disk must not keep the service down.
        home.metrics.mkdir(0o700, exist_ok=True)
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
        with open(os.open(home.metrics / f"{process}.starts", flags, 0o600), "wb") as file:
            file.write(b".")


def restarts(home: Home, process: Process) -> int:
    try:
        return max((home.metrics / f"{process}.starts").stat().st_size - 1, 0)
    except FileNotFoundError:
        return 0
