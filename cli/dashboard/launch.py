"""Runs the dashboard on this process's terminal."""

import contextlib
import gc
import queue
import signal
import sys
import threading
from pathlib import Path

from nucleic.api import Client, NucleicError
from nucleic.cli import ctrl_c
from nucleic.cli.dashboard.app import Dashboard
from nucleic.cli.placed_sessions import is_cluster_up, node_hosts
from nucleic.sync import Remotes
from nucleic.sync.pairing.hosts import LOCAL

_PATIENCE_S = 3.0  # After that, a host is marked as out of reach.
_SWITCH_S = 0.001  # A thread that reads a long transcript yields to the keyboard this often.


def show_hosts(only: str | None) -> None:
    """This machine and every host that it knows, or `only` one of those.

    The cluster's nodes are left out, because this machine lists the sessions that it placed.
    """
    notices: queue.SimpleQueue[str] = queue.SimpleQueue()
    remotes, ended = Remotes(on_notice=notices.put), threading.Event()
    clients = {LOCAL: Client(on_notice=notices.put)} if only is None else {}
    with contextlib.ExitStack() as connections:
        for name in [only] if only else hosts_to_show(remotes):
            try:
                remote = remotes.connect(name, patience_s=_PATIENCE_S)
                clients[name] = connections.enter_context(remote)
            except NucleicError as error:
                if only:
                    raise
                notices.put(error.message)
        folder = None if only else _folder_in_a_repository()
        signal.signal(signal.SIGTERM, lambda *_: ended.set())  # So that the terminal is put back.
        show(
            Dashboard(
                clients,
                notices=notices,
                folder=folder,
                is_cluster_up=is_cluster_up,
                must_end=ended.is_set,
            )
        )


def hosts_to_show(remotes: Remotes) -> list[str]:
    nodes = node_hosts()
    return [host.name for host in remotes.hosts() if host.name not in nodes]


def _folder_in_a_repository() -> str | None:
    with contextlib.suppress(OSError):
        here = Path.cwd()
        if any((folder / ".git").exists() for folder in (here, *here.parents)):
            return str(here)
    return None


def show(app: Dashboard) -> None:
    sys.setswitchinterval(_SWITCH_S)
    gc.freeze()  # A full collection would otherwise go through every imported module.
    with ctrl_c.left_to_asyncio():
        app.run()
    if calls := app.state.calls_under_way:
        print("Finishing what you began. Ctrl-C leaves now.", file=sys.stderr)
        for call in calls:
            call.join()
    if app.return_code:
        fix = "report the traceback above; your sessions are not affected"
        raise NucleicError("internal", "The dashboard met an internal error.", fix)
