"""Connections to the nodes, which the calls of one process share for a short while."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from nucleic.core.errors import NucleicError
from nucleic.operations.caller import Caller
from nucleic.sync import Remotes
from nucleic.sync.device.client import RemoteClient
from nucleic.sync.device.connecting import UNREACHABLE
from nucleic.sync.device.connection import Connection

_PATIENCE_S = 5.0  # A node that is cut off must hold up nothing for long.
_KEPT_S = 1.0  # A `Client` is never closed, so an unused connection closes by itself.
LOST = (UNREACHABLE, "no_answer")


class NodeClient(RemoteClient):
    """Its advice has no `--host`, since a session on the cluster is addressed like a local one."""

    def _advice(self, text: str) -> str:
        return text


@dataclass
class _Shared:
    connection: Connection
    users: int = 0
    timer: threading.Timer | None = None


_shared: dict[tuple[Path, str], _Shared] = {}
_lock = threading.Lock()


@contextlib.contextmanager
def node_client(caller: Caller, host: str) -> Iterator[NodeClient]:
    key = (caller.home.root, host)
    with _lock:
        shared = _shared[key] = _shared.get(key) or _Shared(_connect(caller, host))
        shared.users += 1
        if shared.timer is not None:
            shared.timer.cancel()
    try:
        yield NodeClient(host, caller, shared.connection)
    except NucleicError as error:
        if error.code.startswith("host_"):
            _stop_sharing(key, shared)  # The next call reads the node's address again.
        raise
    finally:
        with _lock:
            shared.users -= 1
            if shared.users == 0:
                shared.timer = threading.Timer(_KEPT_S, _close_if_unused, (key, shared))
                shared.timer.daemon = True
                shared.timer.start()


def _connect(caller: Caller, host: str) -> Connection:
    try:
        return (
            Remotes(caller.home.root, env=caller.env)
            .connect(host, patience_s=_PATIENCE_S)
            ._connection
        )
    except NucleicError as error:
        if error.code != "unknown_host":
            raise
        message = f"{host} cannot be reached, because the cluster is down."
        raise NucleicError(UNREACHABLE, message, "nucleic cluster up") from None


def _stop_sharing(key: tuple[Path, str], shared: _Shared) -> None:
    with _lock:
        if _shared.get(key) is shared:
            del _shared[key]


def _close_if_unused(key: tuple[Path, str], shared: _Shared) -> None:
    with _lock:
        if shared.users:
            return
        if _shared.get(key) is shared:
            del _shared[key]
    shared.connection.close()
