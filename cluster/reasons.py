"""Puts into plain words why Nomad has not placed a job, or why a node's service does not run."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any, NamedTuple

from nucleic.core.text.display import counted

_NODE_ID = "${node.unique.id}"
_QUOTED_CHARS_MAX = 200


class Failure(IntEnum):
    """Exit codes of a node's task. They say what is wrong without any text reaching Nomad."""

    HOME = 71
    CONFIG = 72
    PORT = 73
    SERVICE = 74


_NOT_INSTALLED = "Nucleic was not found there; install it, or set program under [cluster]"
_BY_EXIT_CODE: dict[int, str] = {
    2: "its Nucleic is too old for a cluster; upgrade it",
    127: _NOT_INSTALLED,
    Failure.HOME: "its home cannot be written; create the folder, or set home under [cluster]",
    Failure.CONFIG: "the config.toml in its home is not valid; correct it",
    Failure.PORT: "its gateway cannot listen; check port and host_network under [cluster]",
    Failure.SERVICE: "its service did not start; see the logs in its home",
}


def of_blocked(metrics: Mapping[str, Any]) -> str:
    """`metrics` is what an evaluation records about a task group that it could not place."""
    exhausted = metrics.get("DimensionExhausted") or {}
    parts = [f"{what} is exhausted on {_nodes(count)}" for what, count in sorted(exhausted.items())]
    parts += [f"the quota is used up ({each})" for each in metrics.get("QuotaExhausted") or ()]
    filtered = dict(metrics.get("ConstraintFiltered") or {})
    is_pinned = any(rule.startswith(f"{_NODE_ID} = ") for rule in filtered)
    left_out = sum(filtered.pop(rule) for rule in list(filtered) if rule.startswith(_NODE_ID))
    for rule, count in sorted(filtered.items()):
        if rule == "missing drivers":
            parts.append(f"raw_exec is off on {_nodes(count)}")
        elif rule != "computed class ineligible":
            parts.append(f"{rule} rules out {_nodes(count)}")
    if left_out and not is_pinned:
        parts.append(f"{_nodes(left_out)} cannot run this session")
    if parts:
        return ", and ".join(parts)
    return "its node is not available" if is_pinned else "no node is available"


class TaskFailure(NamedTuple):
    reason: str
    time: int  # In nanoseconds, by the node's clock.


def of_task(allocation: Mapping[str, Any], *, has_served: bool = True) -> TaskFailure | None:
    """Why an allocation's task last failed, unless it has since recovered or ended well.

    Nomad keeps restarting a service that cannot start. So unless a task `has_served`, that it is
    running does not show that it has recovered.
    """
    for state in (allocation.get("TaskStates") or {}).values():
        is_running = state["State"] == "running"
        if (is_running and has_served) or (state["State"] == "dead" and not state["Failed"]):
            return None
        for event in reversed(state.get("Events") or ()):
            if is_running and event.get("ExitCode") not in _BY_EXIT_CODE:
                continue
            if reason := _of_event(event):
                return TaskFailure(reason, event["Time"])
    return TaskFailure("its task has failed", 0) if allocation["ClientStatus"] == "failed" else None


def _of_event(event: Mapping[str, Any]) -> str | None:
    if event["Type"] == "Terminated" and (code := event.get("ExitCode")):
        return _BY_EXIT_CODE.get(code, f"its task ended with the exit code {code}")
    if event["Type"] not in ("Driver Failure", "Setup Failure", "Failed Validation"):
        return None
    said = " ".join(event["DisplayMessage"].split())
    if "not found" in said or "could not be found" in said:
        return _NOT_INSTALLED
    return f"Nomad could not start its task: {said[-_QUOTED_CHARS_MAX:]}"


def _nodes(count: int) -> str:
    return counted(count, "node")
