"""What the commands need to know of the sessions on the cluster, without asking any node."""

import os

from nucleic.api import NucleicError, Session
from nucleic.cli.invocation import Invocation
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit
from nucleic.store import cluster, placed
from nucleic.store.home import Home


def last_seen(call: Invocation, session_id: str) -> Session | None:
    """Returns None unless this machine has placed the session, and the command has no --host."""
    record = placed.read(_home(), session_id) if call.host is None else None
    return record.session if record else None


def has_code_from_here(session: Session) -> bool:
    from nucleic.sync.travel.origins import origin_of

    return origin_of(_home(), session.repo) is not None


def is_cluster_up() -> bool:
    return cluster.is_up(_home())


def node_hosts() -> set[str]:
    """The names of the saved hosts that are nodes of the cluster."""
    if not is_cluster_up():
        return set()
    from nucleic.cluster import nodes

    return set(nodes.saved(_home()).values())


def require_files_here(session: Session, *, fix: str | None = None) -> None:
    """A node chooses the `worktree` that it reports, so that path must never be used here."""
    if not session.cluster:
        return
    if session.branch is None:
        message = f"{session.name} has no files yet, because it has not started on a node."
        raise NucleicError(
            "not_placed", message, Advice(NextCommand("show", session.name)), Exit.REFUSED
        )
    fetch = Advice("get its work as a branch with: ", NextCommand("fetch", session.name))
    message = f"The files of {session.name} are on {session.host}, and not on this machine."
    raise NucleicError("on_another_machine", message, fix or fetch, Exit.REFUSED)


def left_out_notice(call: Invocation, command: str, *, with_removed: bool = True) -> str | None:
    """What to say after a command that covers only this machine, if the cluster has sessions."""
    home = _home()
    if call.host is not None or not placed.has_any(home):
        return None
    ids = placed.current_ids(home).values()
    if not ids and not (with_removed and cluster.is_up(home)):
        return None
    hosts = (record.session.host for id in ids if (record := placed.read(home, id)))
    example = f"nucleic --host {next(filter(None, hosts), 'NODE')} {command}"
    return f"Sessions on the cluster are left out. Ask each node, as in: {example}"


def say_left_out(call: Invocation, command: str) -> None:
    if notice := left_out_notice(call, command):
        call.tell(notice)


def _home() -> Home:
    return Home.locate(os.environ)
