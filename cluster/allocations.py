"""Asks Nomad for room for a session, sees what it has granted, and gives that back."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from nucleic.cluster import constraints, jobs, nodes, reasons
from nucleic.cluster.constraints import Constraint
from nucleic.cluster.environment import nomad_for
from nucleic.cluster.nomad import Nomad
from nucleic.core.errors import Exit, NucleicError
from nucleic.operations.caller import Caller
from nucleic.store.config.user_config import load_config

CPU_MHZ_MAX = 10_000_000
MEMORY_MB_MIN, MEMORY_MB_MAX = 10, 100_000_000  # The lower limit is Nomad's.
CONSTRAINTS_MAX = 32

_EVALUATION_S = 1.5
_UNDECIDED = "Nomad has not decided yet"


@dataclass(frozen=True)
class Resources:
    """What a session asks for, in MHz and MB. None stands for the default under [cluster]."""

    cpu: int | None = None
    memory: int | None = None
    constraints: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.cpu is not None and not 1 <= self.cpu <= CPU_MHZ_MAX:
            raise _bad(f"--cpu is from 1 to {CPU_MHZ_MAX:,} MHz", "--cpu 500")
        if self.memory is not None and not MEMORY_MB_MIN <= self.memory <= MEMORY_MB_MAX:
            raise _bad(f"--memory is from {MEMORY_MB_MIN} to {MEMORY_MB_MAX:,} MB", "--memory 1024")
        if len(self.constraints) > CONSTRAINTS_MAX:
            raise _bad(f"there may be at most {CONSTRAINTS_MAX} constraints", "fewer of them")
        for text in self.constraints:
            constraints.parse(text)


@dataclass(frozen=True)
class Allocation:
    """Where a request stands: queued (no node), live on its node, or ended there (not live)."""

    node: str | None
    is_live: bool  # The room is held. That stays true while its node is cut off.
    reason: str | None = None  # Why it is queued, or why its task failed.


def request(
    caller: Caller,
    session_id: str,
    resources: Resources,
    *,
    only_node: str | None = None,
    excluded: Iterable[str] = (),
) -> Allocation:
    """Asks for room, and returns Nomad's first answer without waiting for the task to start.

    A live request is left as it is. A queued one is brought up to date, and an ended one is made
    anew. `only_node` and `excluded` are ids of nodes.
    """
    home, config = caller.home, load_config(caller.home).cluster
    job_id = jobs.session_prefix(home) + session_id
    with nomad_for(caller) as nomad:
        earlier = nomad.get(f"job/{job_id}", "read-job")
        standing = _standing(nomad, earlier) if earlier and not earlier["Stop"] else None
        if standing and standing.is_live:
            return standing
        wanted = [constraints.parse(text) for text in resources.constraints]
        if only_node is not None:
            wanted.insert(0, Constraint("node.unique.id", "=", only_node))
        # Naming the nodes to avoid, and not those to use, lets a queued job use one that joins.
        for node in sorted({*excluded, *nodes.unusable(nomad, home, config)}):
            wanted.append(Constraint("node.unique.id", "!=", node))
        cpu, memory = resources.cpu or config.cpu, resources.memory or config.memory
        job = jobs.session(home, config, session_id, cpu=cpu, memory=memory, constraints=wanted)
        if standing and standing.node is None and _demands(job) == _demands(earlier):
            return standing
        _register(nomad, job, earlier)
        registered = nomad.get(f"job/{job_id}", "read-job")
        return _standing(nomad, registered) if registered else Allocation(None, False, _UNDECIDED)


def look(caller: Caller) -> dict[str, Allocation]:
    """Returns every request of this home that has not been released, by session id."""
    prefix = jobs.session_prefix(caller.home)
    ours = f'JobID matches "^{prefix}"'
    with nomad_for(caller) as nomad:
        found = [job for job in nomad.get("jobs", "list-jobs", prefix=prefix) if not job["Stop"]]
        if not found:
            return {}
        placed = _by_job(nomad.get("allocations", "read-job", filter=ours))
        is_any_queued = any(_first_for(job, placed[job["ID"]]) is None for job in found)
        blocked = f'{ours} and Status == "blocked"'
        why = _by_job(nomad.get("evaluations", "read-job", filter=blocked) if is_any_queued else ())
    return {
        job["ID"].removeprefix(prefix): _described(job, placed[job["ID"]], why[job["ID"]])
        for job in found
    }


def release(caller: Caller, session_id: str) -> None:
    """Purges the session's job, if it has one. The session itself is not touched."""
    with nomad_for(caller) as nomad:
        purge(nomad, jobs.session_prefix(caller.home) + session_id)


def purge(nomad: Nomad, job_id: str) -> None:
    nomad.delete(f"job/{job_id}", "submit-job", purge="true")


def _register(nomad: Nomad, job: jobs.Job, earlier: Any) -> None:
    job["Meta"] = {"request": os.urandom(6).hex()}  # Nomad does not run an unchanged job again.
    index = earlier["JobModifyIndex"] if earlier else 0
    body = {"Job": job, "EnforceIndex": True, "JobModifyIndex": index}
    try:
        answer = nomad.post("jobs", "submit-job", body)
    except NucleicError as error:
        if "job modify index" not in error.message.lower():
            raise
        return  # Another process has made the same request meanwhile.
    nomad.await_evaluation(answer["EvalID"], _EVALUATION_S)


def _demands(job: Any) -> object:
    group = job["TaskGroups"][0]
    asked = group["Tasks"][0]["Resources"]
    return asked["CPU"], asked["MemoryMB"], group["Constraints"] or []


def _standing(nomad: Nomad, job: Any) -> Allocation:
    placed = nomad.get(f"job/{job['ID']}/allocations", "read-job") or []
    if _first_for(job, placed) is not None:
        return _described(job, placed, [])
    return _described(job, [], nomad.get(f"job/{job['ID']}/evaluations", "read-job") or [])


def _first_for(job: Any, placed: list[Any]) -> Any:
    """The allocation that answered the latest request. A replacement elsewhere has no session."""
    current = (each for each in placed if each["CreateIndex"] > job["JobModifyIndex"])
    return min(current, key=lambda each: each["CreateIndex"], default=None)


def _described(job: Any, placed: list[Any], evaluations: list[Any]) -> Allocation:
    if (first := _first_for(job, placed)) is not None:
        is_live = first["DesiredStatus"] == "run" and first["ClientStatus"] in nodes.LIVE
        failure = None if is_live else reasons.of_task(first)
        return Allocation(first["NodeID"], is_live, failure.reason if failure else None)
    for evaluation in sorted(evaluations, key=lambda each: -each["ModifyIndex"]):
        if evaluation["CreateIndex"] >= job["JobModifyIndex"]:
            for metrics in (evaluation.get("FailedTGAllocs") or {}).values():
                return Allocation(None, False, reasons.of_blocked(metrics))
    return Allocation(None, False, _UNDECIDED)


def _by_job(rows: Iterable[Any]) -> defaultdict[str, list[Any]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["JobID"]].append(row)
    return grouped


def _bad(cause: str, example: str) -> NucleicError:
    message = f"No session was started, because {cause}."
    return NucleicError("bad_argument", message, f"give {example}", Exit.USAGE)
