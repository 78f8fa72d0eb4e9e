"""Asks every node at once how it is, and joins that with what Nomad says."""

import contextlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from typing import TypeVar

from nucleic.cluster import nodes
from nucleic.cluster.holding import is_at_work
from nucleic.cluster.nodes import Node
from nucleic.core.errors import NucleicError
from nucleic.core.session.info import Session
from nucleic.operations.caller import Caller
from nucleic.operations.cluster_results import ClusterNode, NodeStatus
from nucleic.store import cluster
from nucleic.sync.device.client import RemoteClient
from nucleic.sync.device.connecting import UNREACHABLE
from nucleic.sync.remotes import Remotes

PATIENCE_S = 4.0

Answer = TypeVar("Answer")


def of_all(caller: Caller) -> list[ClusterNode]:
    if not cluster.is_up(caller.home):
        return []
    try:
        found = nodes.refresh(caller)
    except NucleicError as error:
        caller.notify(f"{error.message} These are the nodes that were last saved.")
        found = []
    return described(caller, found)


def described(
    caller: Caller, found: list[Node], patience_s: float = PATIENCE_S
) -> list[ClusterNode]:
    """Describes Nomad's nodes, and the saved ones that are not among them."""
    saved, by_id = nodes.saved(caller.home), {node.id: node for node in found}
    answers = ask_each(caller, saved.values(), RemoteClient.sessions, patience_s)
    rows = (
        _row(id, by_id.get(id), saved.get(id), answers.get(saved.get(id, "")))
        for id in {*saved, *by_id}
    )
    return sorted(rows, key=lambda row: (row.node, row.id))


def ask_each(
    caller: Caller,
    hosts: Iterable[str],
    ask: Callable[[RemoteClient], Answer],
    patience_s: float = PATIENCE_S,
) -> dict[str, Answer | NucleicError]:
    names, remotes = list(hosts), Remotes(caller.home.root, env=caller.env)
    answers: dict[str, Answer | NucleicError] = {}
    # Closing the clients ends the calls that are still open, so it comes before the pool's end.
    with ThreadPoolExecutor(len(names) or 1) as pool, contextlib.ExitStack() as clients:
        calls = {}
        for name in names:
            try:
                client = clients.enter_context(remotes.connect(name, patience_s=0))
                calls[name] = pool.submit(ask, client)
            except NucleicError as error:
                answers[name] = error
        done, _ = wait(calls.values(), patience_s)
        for name, call in calls.items():
            try:
                answers[name] = call.result() if call in done else _silence(name, patience_s)
            except NucleicError as error:
                answers[name] = error
    return answers


def _silence(host: str, patience_s: float) -> NucleicError:
    message = f"{host} did not answer within {patience_s:g} s."
    return NucleicError(UNREACHABLE, message, f"nucleic --host {host} ls")


def _row(
    id: str, node: Node | None, host: str | None, answer: list[Session] | NucleicError | None
) -> ClusterNode:
    row = ClusterNode(
        node=node.name if node else host or id,
        status=_status(node, has_answered=isinstance(answer, list)),
        id=id,
        host=host,
        nomad_status=node.status if node else None,
        problem=node.problem if node else None,
    )
    if isinstance(answer, list):
        return replace(row, sessions=len(answer), working=sum(map(is_at_work, answer)))
    return replace(row, problem=row.problem or (answer.message if answer else None))


def _status(node: Node | None, *, has_answered: bool) -> NodeStatus:
    if node is None or node.status in ("down", "disconnected"):
        return "ready" if has_answered else "unreachable"
    if node.is_draining or not node.is_eligible:
        return "draining" if node.is_draining else "ineligible"
    if has_answered:
        return "ready"
    if node.problem is None:
        return "unreachable"
    return "starting" if node.problem == nodes.STARTING else "failed"
