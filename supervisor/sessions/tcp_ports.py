"""Gives each session a TCP port of its own, for the servers that its work starts."""

import socket
import zlib
from collections.abc import Collection

PORTS = range(20_000, 30_000)  # These are below the ports that the kernel assigns by itself.


def choose_port(session_id: str, taken: Collection[int | None], *, probe: bool) -> int | None:
    """Chooses a port. With `probe`, it also skips ports that another program is using."""
    first = zlib.crc32(session_id.encode())
    ports = (PORTS[(first + step) % len(PORTS)] for step in range(len(PORTS)))
    return next((p for p in ports if p not in taken and (not probe or _is_free(p))), None)


def _is_free(port: int) -> bool:
    try:
        with socket.socket() as trial:
            trial.bind(("127.0.0.1", port))
    except OSError:
        return False
    return True
