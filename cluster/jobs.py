"""The two kinds of job that Nomad gets. They hold ids, a public key and the [cluster] settings."""

import shlex
from collections.abc import Sequence
from typing import Any

from nucleic.cluster.constraints import Constraint
from nucleic.store.config.user_config import ClusterConfig
from nucleic.store.home import Home
from nucleic.sync.pairing import devices, keystore
from nucleic.sync.transport.cipher import public_key

Job = dict[str, Any]

PORT_LABEL = "gateway"
KEY_FILE = "gateway.json"  # A node's public key, in its allocation's shared folder.
SERVICE_MEMORY_MB = 256
STOP_S = 3600  # How long turns get to finish. A client's max_kill_timeout may cut this short.

_SERVICE_CPU_MHZ = 100
_SECOND = 10**9
_CUT_OFF_S_MAX = 365 * 86400
# Nomad lets a job displace those that are over 10 below it. So when a node joins, the queued
# sessions cannot take the room that its service needs.
_SERVICE_PRIORITY, _SESSION_PRIORITY = 50, 39


def device_key(home: Home) -> bytes:
    return public_key(keystore.key(home, "device"))


def service_id(home: Home) -> str:
    return f"nucleic-{devices.id_of(device_key(home))}"


def session_prefix(home: Home) -> str:
    """The id of a session's job is this and the session's id."""
    return f"{service_id(home)}-"


def service(home: Home, config: ClusterConfig, memory_limit_mb: int | None = None) -> Job:
    """The system job that keeps a service on each node.

    Every agent on a node descends from this task, so it asks to be free of a limit on memory.
    `memory_limit_mb` is for a cluster that does not allow that.
    """
    listen = f"${{NOMAD_ADDR_{PORT_LABEL}}}"
    task = _task(config, "node", "--device", device_key(home).hex(), "--listen", listen)
    task["KillTimeout"] = STOP_S * _SECOND
    task["Resources"] = {"CPU": _SERVICE_CPU_MHZ} | (
        {"MemoryMB": memory_limit_mb}
        if memory_limit_mb
        else {"MemoryMB": SERVICE_MEMORY_MB, "MemoryMaxMB": -1}
    )
    port = {"Label": PORT_LABEL, "Value": config.port or 0, "HostNetwork": config.host_network}
    restarts = {"Attempts": 2, "Interval": 20 * _SECOND, "Delay": 3 * _SECOND, "Mode": "delay"}
    group = {
        "Networks": [{"ReservedPorts" if config.port else "DynamicPorts": [port]}],
        "RestartPolicy": restarts,
        # All nodes change at once. A rollout would stop at the first node that lacks Nucleic.
        "Update": {"MaxParallel": 0, "ProgressDeadline": 0},
    }
    return _job(config, service_id(home), "system", _SERVICE_PRIORITY, group, task)


def session(
    home: Home,
    config: ClusterConfig,
    session_id: str,
    *,
    cpu: int,
    memory: int,
    constraints: Sequence[Constraint],
) -> Job:
    """The batch job that holds a session's CPU and memory while the session works."""
    task = _task(config, "hold", session_id) | {"Resources": {"CPU": cpu, "MemoryMB": memory}}
    group = {
        "Count": 1,
        "Constraints": [each.for_nomad() for each in constraints],
        "RestartPolicy": {"Attempts": 0, "Mode": "fail"},
        "ReschedulePolicy": {"Attempts": 0, "Unlimited": False},
    }
    return _job(config, session_prefix(home) + session_id, "batch", _SESSION_PRIORITY, group, task)


def _job(config: ClusterConfig, id: str, kind: str, priority: int, group: Job, task: Job) -> Job:
    # A node that is cut off keeps its work, and nothing takes the place of that work elsewhere.
    disconnect = {
        "LostAfter": _CUT_OFF_S_MAX * _SECOND,
        "Replace": False,
        "Reconcile": "keep_original",
    }
    shared = {"Name": task["Name"], "Disconnect": disconnect, "EphemeralDisk": {"SizeMB": 10}}
    return {
        "ID": id,
        "Name": id,
        "Type": kind,
        "Priority": priority,
        "Datacenters": config.datacenters,
        "NodePool": config.node_pool,
        "TaskGroups": [group | shared | {"Tasks": [task]}],
    }


def _task(config: ClusterConfig, command: str, *arguments: str) -> Job:
    program, *words = shlex.split(config.program)
    home = f"{config.home.rstrip('/')}/${{node.unique.id}}"
    return {
        "Name": command,
        "Driver": "raw_exec",
        "User": config.user or "",
        "Config": {
            "command": program,
            "args": [*words, "cluster", command, *arguments, "--home", home],
        },
        # This also spares the node one process of Nomad's for each task.
        "LogConfig": {"Disabled": True, "MaxFiles": 1, "MaxFileSizeMB": 1},
    }
