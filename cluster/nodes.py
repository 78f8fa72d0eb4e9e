"""Reads the cluster's nodes from Nomad, and saves those that serve Nucleic as hosts."""

import contextlib
import fcntl
import fnmatch
import itertools
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from nucleic.cluster import jobs, reasons
from nucleic.cluster.environment import nomad_for
from nucleic.cluster.nomad import DENIED, Nomad
from nucleic.core.addresses import joined
from nucleic.core.errors import NucleicError
from nucleic.operations.caller import Caller
from nucleic.store import cluster
from nucleic.store.config.user_config import ClusterConfig, load_config
from nucleic.store.files import replace_file
from nucleic.store.home import Home
from nucleic.sync.pairing import hosts, keystore
from nucleic.sync.pairing.hosts import Known

LIVE = ("pending", "running", "unknown")  # An allocation is unknown while its node is cut off.
STARTING = "its service is starting"
NOT_PLACED = "Nomad has not placed its service; it may lack the memory, the CPU or the port"

_READERS_MAX = 16


@dataclass(frozen=True, kw_only=True)
class Node:
    id: str
    name: str
    host: str | None  # The name that it is saved under, which it keeps while it has a problem.
    status: str  # Nomad's word: initializing, ready, disconnected or down.
    is_draining: bool
    is_eligible: bool
    problem: str | None  # Why it does not serve Nucleic at present.
    failed_at: int | None = None  # When its service last failed, if Nomad is trying it again.


def refresh(caller: Caller) -> list[Node]:
    """Lists the nodes by name, and saves the address and the key of each that has new ones."""
    home = caller.home
    with nomad_for(caller) as nomad:
        listed, services = listing(nomad, load_config(home).cluster), _services(nomad, home)
        known = saved(home)
        changed = [
            service
            for node in listed
            if node["Status"] == "ready" and (service := services.get(node["ID"]))
            if service["ClientStatus"] == "running"
            if node["ID"] not in known or not _is_saved(home, service)
        ]
        with ThreadPoolExecutor(_READERS_MAX) as pool:
            published = list(pool.map(lambda service: _published(nomad, service), changed))
    for service, host in zip(changed, published, strict=True):
        if host is not None:
            _save(home, service, host)
    known = saved(home)
    return [_described(home, n, services.get(n["ID"]), known.get(n["ID"])) for n in listed]


def saved(home: Home) -> dict[str, str]:
    """Maps the id of each saved node to its name as a host. This needs no Nomad."""
    found = {}
    for name in hosts.names(home):
        with contextlib.suppress(NucleicError):
            if (node := hosts.load(home, name).node) is not None:
                found[node] = name
    return found


def forget_all(home: Home) -> None:
    """Marks the cluster as down, and removes its hosts."""
    with _locked(home):
        cluster.mark_down(home)
        for node, name in saved(home).items():
            hosts.remove(home, name)
            (cluster.nodes_folder(home) / node).unlink(missing_ok=True)


def listing(nomad: Nomad, config: ClusterConfig) -> list[Any]:
    """Nomad's records of the nodes in the chosen pool and datacenters."""
    found = [
        node
        for node in nomad.get("nodes", "node:read", resources="true") or ()
        if config.node_pool in ("all", node.get("NodePool", "default"))
        if any(fnmatch.fnmatchcase(node["Datacenter"], each) for each in config.datacenters)
    ]
    return sorted(found, key=lambda node: (node["Name"], node["ID"]))


def unusable(nomad: Nomad, home: Home, config: ClusterConfig) -> set[str]:
    """The ids of the nodes on which the service has failed, or for which it found no room."""
    services = _services(nomad, home)
    found = {node for node, service in services.items() if _failure(home, service)}
    summary = nomad.get(f"job/{jobs.service_id(home)}/summary", "read-job")
    if summary and any(group["Queued"] for group in summary["Summary"].values()):
        served = {node for node, service in services.items() if service["ClientStatus"] in LIVE}
        found |= {node["ID"] for node in listing(nomad, config) if _is_open(node)} - served
    return found


def free_name(wished: str, taken: list[str]) -> str:
    stem = re.sub(r"[^A-Za-z0-9_.-]+", "-", wished).strip("_.-")[:28] or "node"
    used = {hosts.LOCAL, *map(str.casefold, taken)}
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name.casefold() not in used)


def _services(nomad: Nomad, home: Home) -> dict[str, Any]:
    """The latest allocation of the system job on each node."""
    placed = nomad.get(f"job/{jobs.service_id(home)}/allocations", "read-job") or []
    return {each["NodeID"]: each for each in sorted(placed, key=lambda each: each["CreateIndex"])}


def _published(nomad: Nomad, service: Any) -> Known | None:
    """Returns None until the node's gateway listens."""
    try:
        file = nomad.get(f"client/fs/cat/{service['ID']}", "read-fs", path=f"alloc/{jobs.KEY_FILE}")
        whole = file and nomad.get(f"allocation/{service['ID']}", "read-job")
    except NucleicError as error:
        if error.code == DENIED:
            raise
        return None  # The server may not have noticed yet that this node is cut off.
    key = str(file.get("key")) if isinstance(file, dict) else ""
    if not (whole and re.fullmatch(keystore.HEX_KEY, key)):
        return None
    [port] = whole["AllocatedResources"]["Shared"]["Ports"]
    address = f"ws://{joined(port['HostIP'], port['Value'])}"
    return Known(addresses=[address], key=key, node=service["NodeID"])


def _save(home: Home, service: Any, host: Known) -> None:
    with _locked(home):
        if cluster.is_up(home):  # `down` may have run since Nomad was asked.
            name = saved(home).get(service["NodeID"])
            hosts.save(home, name or free_name(service["NodeName"], hosts.names(home)), host)
            record = cluster.nodes_folder(home) / service["NodeID"]
            replace_file(record, service["ID"].encode(), durable=False)


@contextlib.contextmanager
def _locked(home: Home) -> Iterator[None]:
    with keystore.explained(home):
        cluster.nodes_folder(home).mkdir(0o700, parents=True, exist_ok=True)
        with (cluster.nodes_folder(home) / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def _described(home: Home, node: Any, service: Any, host: str | None) -> Node:
    is_live = service and service["ClientStatus"] in LIVE
    failure = _failure(home, service) if is_live and node["Status"] == "ready" else None
    return Node(
        id=node["ID"],
        name=node["Name"],
        host=host,
        status=node["Status"],
        is_draining=node["Drain"],
        is_eligible=node["SchedulingEligibility"] == "eligible",
        problem=_problem(home, node, service),
        failed_at=failure.time if failure else None,
    )


def _is_saved(home: Home, service: Any) -> bool:
    try:
        return bool((cluster.nodes_folder(home) / service["NodeID"]).read_text() == service["ID"])
    except OSError:
        return False


def _failure(home: Home, service: Any) -> reasons.TaskFailure | None:
    return reasons.of_task(service, has_served=_is_saved(home, service))


def _is_open(node: Any) -> bool:
    return bool(node["Status"] == "ready" and node["SchedulingEligibility"] == "eligible")


def _has_raw_exec(node: Any) -> bool:
    return bool((node.get("Drivers") or {}).get("raw_exec", {}).get("Healthy"))


def _problem(home: Home, node: Any, service: Any) -> str | None:
    if node["Status"] == "initializing":
        return STARTING
    if node["Status"] != "ready":
        return "Nomad has lost contact with it"
    if service and (failure := _failure(home, service)):
        return failure.reason
    if service and service["ClientStatus"] in LIVE:
        return None if _is_saved(home, service) else STARTING
    if not _has_raw_exec(node):
        return 'raw_exec is off; turn it on with: plugin "raw_exec" { config { enabled = true } }'
    if node["SchedulingEligibility"] != "eligible":
        return f"it is drained or not eligible; see: nomad node status {node['ID'][:8]}"
    return NOT_PLACED
