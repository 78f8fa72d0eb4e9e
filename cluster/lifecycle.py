"""`cluster up` and `cluster down`."""

import time
from dataclasses import replace

from nucleic.cluster import allocations, jobs, nodes, status
from nucleic.cluster.environment import forget_environment, nomad_for, remember_environment
from nucleic.cluster.holding import is_at_work
from nucleic.cluster.nodes import Node
from nucleic.cluster.nomad import Nomad
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.operations.caller import Caller
from nucleic.operations.cluster_results import ClusterNode
from nucleic.store import cluster
from nucleic.store.config.user_config import ClusterConfig, load_config
from nucleic.sync.device.client import RemoteClient

START_S = 60.0
_EVALUATION_S = 10.0
_ANSWER_S = 20.0
_POLL_S = 0.3
_NAMED_MAX = 5


def up(caller: Caller) -> list[ClusterNode]:
    config = load_config(caller.home).cluster
    with nomad_for(caller) as nomad:
        job = _service_job(caller, nomad, config)
        evaluation = nomad.post("jobs", "submit-job", {"Job": job})["EvalID"]
        cluster.mark_up(caller.home)
        remember_environment(caller)
        nomad.await_evaluation(evaluation, _EVALUATION_S)
    rows = status.described(caller, _once_started(caller), _ANSWER_S)
    answered = [row.host for row in rows if row.host and row.sessions is not None]
    logins = status.ask_each(caller, answered, RemoteClient.agent_logins, _ANSWER_S)
    return [_with_agents(row, logins.get(row.host or "")) for row in rows]


def down(caller: Caller, *, force: bool) -> list[str]:
    from nucleic.cluster import placing

    home = caller.home
    with nomad_for(caller) as nomad:
        ours = nomad.get("jobs", "list-jobs", prefix=jobs.service_id(home)) or []
        if cluster.is_up(home):
            nodes.refresh(caller)
            _require_rest(caller, force=force)
            placing.before_down(caller)
            ours = nomad.get("jobs", "list-jobs", prefix=jobs.service_id(home)) or []
        for job in ours:
            allocations.purge(nomad, job["ID"])
    forgotten = sorted(nodes.saved(home).values())
    nodes.forget_all(home)
    forget_environment(caller)
    return forgotten


def _service_job(caller: Caller, nomad: Nomad, config: ClusterConfig) -> jobs.Job:
    usable = [node for node in nodes.listing(nomad, config) if node["Status"] != "down"]
    if not usable:
        raise NucleicError(
            "no_nodes",
            f"Nothing was started, because Nomad has no node in the pool {config.node_pool} and "
            f"the datacenters {', '.join(config.datacenters)}.",
            "see: nomad node status; or set node_pool and datacenters under [cluster]",
        )
    job = jobs.service(caller.home, config)
    plan = nomad.post(f"job/{job['ID']}/plan", "submit-job", {"Job": job})
    if "oversubscription is not enabled" not in (plan.get("Warnings") or ""):
        return job
    # The agents' memory then counts against the service's task, besides their sessions' own jobs.
    # An earlier limit is kept, because a new one would restart every service.
    earlier = nomad.get(f"job/{job['ID']}", "read-job")
    limit = earlier["TaskGroups"][0]["Tasks"][0]["Resources"]["MemoryMB"] if earlier else 0
    if limit <= jobs.SERVICE_MEMORY_MB:
        smallest = min(node["NodeResources"]["Memory"]["MemoryMB"] for node in usable)
        limit = max(smallest // 2, jobs.SERVICE_MEMORY_MB)
    caller.notify(
        f"Memory oversubscription is off in Nomad, so Nucleic reserves {limit:,} MB on each node, "
        "and all its sessions there must fit in that. To use the nodes fully, run `nomad operator "
        "scheduler set-config -memory-oversubscription=true`, and then this command again."
    )
    return jobs.service(caller.home, config, limit)


def _once_started(caller: Caller) -> list[Node]:
    deadline, told, found = time.monotonic() + START_S, 0, nodes.refresh(caller)
    # The cause of an earlier failure may have been corrected, so the next attempt is awaited.
    earlier = {(node.id, node.failed_at) for node in found if node.failed_at}
    while True:
        awaited = [
            node.name
            for node in found
            if node.problem == nodes.STARTING or (node.id, node.failed_at) in earlier
        ]
        if not awaited or time.monotonic() > deadline:
            return found
        if len(awaited) != told:
            caller.notify(f"Waiting for the service on {_some(awaited)}.")
            told = len(awaited)
        time.sleep(_POLL_S)
        found = nodes.refresh(caller)


def _with_agents(
    row: ClusterNode, logins: dict[str, bool | None] | NucleicError | None
) -> ClusterNode:
    if not isinstance(logins, dict):
        return replace(row, problem=row.problem or (logins.message if logins else None))
    problem = None
    if not logins:
        problem = "no agent is installed there, on the PATH of Nomad's client or in ~/.local/bin"
    elif all(is_logged_in is False for is_logged_in in logins.values()):
        problem = "no agent is logged in there; log in on that machine, as the user of the task"
    return replace(row, agents=logins, problem=row.problem or problem)


def _require_rest(caller: Caller, *, force: bool) -> None:
    def at_work(client: RemoteClient) -> list[str]:
        found = list(filter(is_at_work, client.sessions()))
        for session in found if force else ():
            client.kill(session.id)  # A node would otherwise wait for approvals that nobody sees.
        return [f"{session.name} on {client.host}" for session in found]

    working = []
    hosts = nodes.saved(caller.home).values()
    for host, answer in status.ask_each(caller, hosts, at_work, _ANSWER_S).items():
        if isinstance(answer, NucleicError):
            caller.notify(f"{answer.message} The work on {host} stays there.")
        else:
            working += answer
    if working and force:
        caller.notify(f"Stopped {_some(working)}.")
    elif working:
        raise NucleicError(
            "sessions_busy",
            f"The cluster stays up, because sessions are at work: {_some(working)}.",
            Advice("wait for them, or stop them with: ", NextCommand("cluster", "down", "--force")),
            Exit.REFUSED,
        )


def _some(names: list[str]) -> str:
    more = len(names) - _NAMED_MAX
    return ", ".join(names[:_NAMED_MAX]) + (f" and {more} more" if more > 0 else "")
