"""The nodes of a cluster."""

from collections.abc import Sequence

from nucleic.api import ClusterNode
from nucleic.cli.output.screen import Screen
from nucleic.cli.views.table import Column, table

_COLOURS = {"ready": "green", "failed": "red", "unreachable": "red"}
_LOGINS = {True: " (logged in)", False: " (not logged in)", None: ""}


def nodes(screen: Screen, found: Sequence[ClusterNode]) -> str:
    names = [node.host or node.node for node in found]
    colours = [_COLOURS.get(node.status, "yellow") for node in found]
    columns = [
        Column("NODE", names),
        Column("STATUS", [node.status for node in found], colours),
        Column("SESSIONS", [_count(node.sessions) for node in found], right=True),
        Column("WORKING", [_count(node.working) for node in found], right=True),
        Column("AGENTS", [_agents(node) for node in found], width_min=20),
    ]
    problems = (
        screen.paint(f"{name}: {node.problem.rstrip('.')}.", "yellow")
        for name, node in zip(names, found, strict=True)
        if node.problem
    )
    return "\n".join([table(screen, columns), *problems])


def _count(count: int | None) -> str:
    return "-" if count is None else str(count)


def _agents(node: ClusterNode) -> str:
    if node.agents is None:
        return ""
    return ", ".join(name + _LOGINS[login] for name, login in node.agents.items()) or "none"
