"""Describes a session's last event for a report, and whether a fixture has one like it."""

import contextlib
import json
import mmap
from typing import Any

from nucleic.core.transcript.events import KINDS
from nucleic.core.transcript.rows import HEAD
from nucleic.diagnostics.recordings import recorded_agents, reports_of
from nucleic.store.home import SessionFolder

# Fixtures hold what an adapter reports, which the worker stores under these kinds.
_STORED_AS = {"Asked": "approval_requested", "Received": "prompt_received"}


def describe(folder: SessionFolder) -> dict[str, Any]:
    """Describes the session without folding its transcript, since the fold may be what crashed.

    The result must still pass through the allow-list.
    """
    found: dict[str, Any] = {"id": folder.id}
    with (
        contextlib.suppress(OSError, ValueError, KeyError, TypeError),
        folder.transcript.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as rows,
    ):
        spec = json.loads(rows.readline())["agent"]
        agent = spec["name"] if spec["protocol"] == "acp" else spec["protocol"]
        found |= {"protocol": spec["protocol"], "agent": agent}
        if head := HEAD.match(_row_at(rows, rows.rfind(b"\n"))):
            kind = head[3].decode()
            found["last_event"] = {"seq": int(head[1]), "kind": kind, "shape": shape(agent, kind)}
        if (ready := rows.rfind(b'Z","kind":"agent_ready"')) >= 0:
            found["agent_version"] = json.loads(_row_at(rows, ready))["version"]
    return found


def shape(agent: str, kind: str) -> str:
    if kind == "raw" or kind not in KINDS:
        return "unknown"
    return "recorded" if agent in recorded_agents() and _is_recorded(agent, kind) else "known"


def _is_recorded(agent: str, kind: str) -> bool:
    return any(
        kind == report.get("kind", _STORED_AS.get(report.get("report")))
        for file in reports_of(agent)
        for report in json.loads(file.read_bytes())
    )


def _row_at(rows: mmap.mmap, offset: int) -> bytes:
    return rows[rows.rfind(b"\n", 0, offset) + 1 : rows.find(b"\n", offset)]
