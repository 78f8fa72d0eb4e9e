"""A real Nomad server and its clients, with ACLs on, for a test or a demo.

It runs only under scripts/isolated. Each client has process and mount namespaces of its own, so
ending one pid ends all that ran there, and it cannot touch this machine's cgroups. Several rigs
can run at once, as each claims its own ports and addresses.

    with Rig(folder) as rig:
        rig.introduce(nucleic)
        nucleic.client.cluster_up()
"""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path

import psutil

from nucleic.api import Client, NucleicError
from nucleic.cluster.nomad import Nomad
from tests.support.real_agents import GIT_CONFIG, TOOLS
from tests.support.stand_in_agents import stand_in
from tests.support.tools import isolation, tool
from tests.support.waiting import PATIENCE_S, until

# This is all that Nucleic's token may do, and is the policy that the guide gives.
POLICY = """\
namespace "default" {
  capabilities = ["list-jobs", "read-job", "submit-job", "read-fs"]
}
node {
  policy = "read"
}
"""
# None of those that ask a cloud's metadata address.
FINGERPRINTS = "arch,cpu,host,memory,network,nomad,signal,storage"

_LINK = "nucrig"  # The name of every link that a rig makes begins with this.
_RIGS_MAX = 16
_PORTS_FROM, _PORTS_OF_RIG, _PORTS_OF_NODE = 12_000, 1_000, 50
_SYSTEM_PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"  # The `nucleic` fixture replaces PATH.
# The shell is the first process of its namespace, so it reaps the daemons that are started there.
_INSIDE = '[ -z "$1" ] || "$1" -R -l /sys/fs/cgroup 2> /dev/null; read -r _; shift; "$@"; exit $?'


@dataclass
class Node:
    name: str
    id: str
    folder: Path
    home: Path  # Nucleic's home there.
    env: dict  # The whole environment of its Nomad client, and so of its sessions.
    link: str | None = None
    process: subprocess.Popen | None = None

    @property
    def bin(self):
        """The only folder on its PATH. Unlink `claude` or `nucleic` here to take that away."""
        return self.folder / "bin"

    def sessions(self):
        """Read from its files, so this works while it is cut off."""
        return Client(self.home, env=self.env).sessions()


class Rig:
    """`cpu` and `memory` are each client's, of which Nucleic's service takes 100 and 256.

    By default, the rest holds eight sessions.

    The last `cuttable` clients get a network of their own, which takes root. Those cannot reach
    a scripted model on the test's loopback. `agents` is a `RealAgents`, whose programs and
    variables the other clients then get. `node_env` is added to every client's environment.
    """

    def __init__(
        self,
        root,
        clients=3,
        *,
        cpu=4100,
        memory=8448,
        cuttable=0,
        tls=False,
        agents=None,
        node_env=None,
        oversubscription=True,
        heartbeat_grace_s=6,
    ):
        self.root, self.nodes, self.server = Path(root), [], None
        self._program = tool("nomad")
        isolation(as_root=cuttable > 0)
        self._clients, self._cuttable, self._tls = clients, cuttable, tls
        self._size = {"cpu": cpu, "memory": memory}
        self._agents, self._node_env = agents, node_env or {}
        self._oversubscription, self._grace_s = oversubscription, heartbeat_grace_s
        self._stack = contextlib.ExitStack()
        self.config = f'[cluster]\nhome = "{self.root}/homes"\n'  # For the user's config.toml.
        self.env = {}  # The NOMAD_ variables of a user whose token has `POLICY`.

    def __enter__(self):
        try:
            self._start()
        except BaseException as error:
            error.add_note(self.logs())
            self.close()
            raise
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._stack.close()

    def introduce(self, harness):
        """Gives a harness the settings and the token with which it can use this cluster."""
        harness.configure(self.config)
        harness.env |= self.env
        harness.client = harness.client_with()

    def api(self, path, body=None, /, **query):
        """Calls Nomad with the management token: a POST if there is a body."""
        with Nomad(self._admin_env) as nomad:
            return nomad.get(path, "", **query) if body is None else nomad.post(path, "", body)

    def token(self, policy):
        """Makes a token that has only this policy."""
        name = f"policy-{os.urandom(4).hex()}"
        self.api(f"acl/policy/{name}", {"Name": name, "Rules": policy})
        return self.api("acl/token", {"Type": "client", "Policies": [name]})["SecretID"]

    def status(self, node):
        return (self.api(f"node/{node.id}") or {}).get("Status")

    def logs(self):
        files = [*self.root.glob("*/nomad.log"), *self.root.glob("homes/*/logs/node*.log")]
        return "\n".join(f"--- {file}\n{file.read_text()[-2000:]}" for file in sorted(files))

    # Changes and faults.

    def add_node(self, *, cuttable=False, raw_exec=True, meta=None, unset=(), wait=True, **size):
        """`unset` names variables that this node lacks, such as an agent's key."""
        number = len(self.nodes) + 1
        assert number < _PORTS_OF_RIG // _PORTS_OF_NODE
        name, node_id = f"node-{number}", str(uuid.uuid4())
        folder = self.root / name
        env = self._environment(folder, None if cuttable else self._agents)
        env = {variable: value for variable, value in env.items() if variable not in unset}
        node = Node(name, node_id, folder, self.root / "homes" / node_id, env)
        node.link = f"{self._bridge}n{number}" if cuttable else None
        (folder / "data/client").mkdir(parents=True)
        (folder / "data/client/client-id").write_text(node_id)
        port, size = self._port + number * _PORTS_OF_NODE, self._size | size
        settings = self._settings(name, "client", port, "127.0.0.1")
        settings["plugin"] = {"raw_exec": {"config": {"enabled": raw_exec}}}
        settings["client"] = {
            "enabled": True,
            "servers": [f"{self._address}:{self._port + 1}"],
            "network_interface": "eth0" if cuttable else "lo",
            "preferred_address_family": "ipv4",
            "network_speed": 1000,
            "cpu_total_compute": size["cpu"],
            "memory_total_mb": size["memory"],
            "min_dynamic_port": port + 3,
            "max_dynamic_port": port + _PORTS_OF_NODE - 1,
            "max_kill_timeout": "1h",
            "gc_disk_usage_threshold": 100,
            "gc_inode_usage_threshold": 100,
            "meta": meta or {},
            "options": {"fingerprint.allowlist": FINGERPRINTS, "driver.allowlist": "raw_exec"},
        }
        is_root = os.getuid() == 0
        flags = ["-pf", "--kill-child", "--mount-proc", *["-n"] * cuttable, *["-c"] * (not is_root)]
        inside = [_found("sh"), "-c", _INSIDE, "sh", _found("umount") if is_root else ""]
        node.process = self._launch(folder, settings, env, [_found("unshare"), *flags, *inside])
        self.nodes.append(node)
        self._stack.callback(self.kill_node, node)
        if cuttable:
            self._connect(node, f"{self._subnet}.{number + 1}")
        node.process.stdin.close()  # Nomad starts only now that its network is there.
        if wait:
            self._until_ready(node)
        return node

    def kill_node(self, node):
        """Ends every process of the node at once, as a power cut would."""
        if node.process.poll() is None:
            # The kernel ends the rest of the namespace before it reports this process as ended.
            for first in psutil.Process(node.process.pid).children() or [node.process]:
                first.kill()
            node.process.wait(PATIENCE_S)

    def kill_server(self):
        if self.server is not None:
            self.server.kill()
            self.server.wait()

    def start_server(self):
        settings = self._settings("server", "server", self._port, self._address)
        settings["server"] = {
            "enabled": True,
            "bootstrap_expect": 1,
            "raft_multiplier": 1,
            "min_heartbeat_ttl": "2s",
            "heartbeat_grace": f"{self._grace_s}s",
            "failover_heartbeat_ttl": "60s",
            "default_scheduler_config": {
                "memory_oversubscription_enabled": self._oversubscription,
                "preemption_config": {"system_scheduler_enabled": True},
            },
        }
        folder = self.root / "server"
        self.server = self._launch(folder, settings, {"HOME": str(folder)})
        self.server.stdin.close()

        def has_leader():
            assert self.server.poll() is None, "Nomad's server has exited"
            with contextlib.suppress(NucleicError):
                return self.api("status/leader")

        until(has_leader, "Nomad's server")

    def drain(self, node, deadline_s=3600):
        self.api(f"node/{node.id}/drain", {"DrainSpec": {"Deadline": int(deadline_s * 10**9)}})

    def undrain(self, node):
        self.api(f"node/{node.id}/drain", {"DrainSpec": None, "MarkEligible": True})

    def cut(self, node):
        """Drops all that passes between a cuttable node and the rest. Its sessions run on."""
        _ip(f"link set {node.link} nomaster")

    def mend(self, node):
        _ip(f"link set {node.link} master {self._bridge}")

    # Starting.

    def _start(self):
        links = (name for name, link in psutil.net_if_stats().items() if "up" in link.flags)
        if others := [name for name in links if name != "lo" and not name.startswith(_LINK)]:
            raise RuntimeError(f"Nomad is not started while {others} is up: use scripts/isolated.")
        number = self._claim_number()
        self._port = _PORTS_FROM + number * _PORTS_OF_RIG
        self._bridge, self._subnet = f"{_LINK}{number}", f"10.77.{number}"
        self._address = f"{self._subnet}.1" if self._cuttable else "127.0.0.1"
        if self._cuttable:
            # Without an address of its own, a bridge changes it whenever a link leaves.
            _ip(f"link add name {self._bridge} address 02:00:00:00:00:01 type bridge")
            self._stack.callback(_ip, f"link del {self._bridge}")
            _ip(f"addr add {self._address}/24 dev {self._bridge}", f"link set {self._bridge} up")
        self.root.mkdir(parents=True, exist_ok=True)
        self.env = {"NOMAD_ADDR": f"http{'s' * self._tls}://127.0.0.1:{self._port}"}
        self.env |= self._make_certificates() if self._tls else {}
        self._admin_env = dict(self.env)
        self._stack.callback(self.kill_server)
        self.start_server()
        self._admin_env["NOMAD_TOKEN"] = self.api("acl/bootstrap", {})["SecretID"]
        # A client that registers before the server has a key waits 30 s to try again.
        until(lambda: self.api("operator/keyring/keys"), "the server's key")
        for index in range(self._clients):
            self.add_node(cuttable=index >= self._clients - self._cuttable, wait=False)
        self.env["NOMAD_TOKEN"] = self.token(POLICY)
        for node in self.nodes:
            self._until_ready(node)

    def _claim_number(self):
        """An abstract socket belongs to the network namespace, and goes with this process."""
        claim = self._stack.enter_context(socket.socket(socket.AF_UNIX))
        for number in range(_RIGS_MAX):
            with contextlib.suppress(OSError):
                claim.bind(f"\0{_LINK}{number}")
                return number
        raise RuntimeError(f"More than {_RIGS_MAX} rigs are running.")

    def _until_ready(self, node):
        def is_ready():
            assert node.process.poll() is None, f"{node.name} has exited"
            return self.status(node) == "ready"

        until(is_ready, node.name)

    def _settings(self, name, role, port, rpc_address):
        ports = {"http": port, "rpc": port + 1, "serf": port + 2}
        addresses = {"http": "127.0.0.1", "rpc": rpc_address, "serf": rpc_address}
        settings = {
            "name": name,
            "data_dir": str(self.root / name / "data"),
            "disable_update_check": True,
            "bind_addr": "127.0.0.1",
            "ports": ports,
            "addresses": addresses,
            "advertise": {kind: f"{addresses[kind]}:{ports[kind]}" for kind in ports},
            "acl": {"enabled": True},
            "consul": dict.fromkeys(
                ("auto_advertise", "server_auto_join", "client_auto_join"), False
            ),
        }
        if self._tls:
            settings["tls"] = {
                **dict.fromkeys(("http", "rpc", "verify_server_hostname"), True),
                "verify_https_client": True,
                "ca_file": self.env["NOMAD_CACERT"],
                "cert_file": str(self.root / f"global-{role}-nomad.pem"),
                "key_file": str(self.root / f"global-{role}-nomad-key.pem"),
            }
        return settings

    def _make_certificates(self):
        for words in ("ca create", *(f"cert create -{to}" for to in ("server", "client", "cli"))):
            argv = [self._program, "tls", *words.split()]
            subprocess.run(argv, cwd=self.root, env={}, check=True, capture_output=True)
        return {
            "NOMAD_CACERT": str(self.root / "nomad-agent-ca.pem"),
            "NOMAD_CLIENT_CERT": str(self.root / "global-cli-nomad.pem"),
            "NOMAD_CLIENT_KEY": str(self.root / "global-cli-nomad-key.pem"),
            "NOMAD_TLS_SERVER_NAME": "server.global.nomad",
        }

    def _launch(self, folder, settings, env, prefix=()):
        folder.mkdir(exist_ok=True)
        (folder / "nomad.json").write_text(json.dumps(settings, indent=1))
        argv = [*prefix, self._program, "agent", "-config", folder / "nomad.json"]
        with (folder / "nomad.log").open("ab") as log:
            return subprocess.Popen(
                argv,
                cwd=folder,
                env=env,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _connect(self, node, address):
        pid, own = node.process.pid, os.readlink("/proc/self/ns/net")
        until(lambda: os.readlink(f"/proc/{pid}/ns/net") != own, "the node's network")
        _ip(f"link add name {node.link} type veth peer name eth0 netns {pid}")
        # The kernel would remove it with the namespace, but too late for the next rig.
        self._stack.callback(_ip, f"link del {node.link}", check=False)
        _ip(f"link set {node.link} master {self._bridge} up")
        inside = ("link set lo up", f"addr add {address}/24 dev eth0", "link set eth0 up")
        _ip(*inside, prefix=(_found("nsenter"), "-t", str(pid), "-n"))

    def _environment(self, folder, agents):
        """Built from nothing, so that no agent or login of this machine can be found."""
        for each in (folder / "bin", folder / "home", self.root / "journal"):
            each.mkdir(parents=True, exist_ok=True)
        (folder / "home/.gitconfig").write_text(GIT_CONFIG)
        programs = {name: shutil.which(name, path=_SYSTEM_PATH) for name in (*TOOLS, "df", "ip")}
        if agents is None:
            programs |= {name: stand_in(name) for name in ("claude", "codex")}
        else:
            programs |= {path.name: path.resolve() for path in agents.bin.iterdir()}
        programs["nucleic"] = Path(sys.executable).parent / "nucleic"
        for name, target in programs.items():
            if target:
                (folder / "bin" / name).symlink_to(target)
        own = {
            "PATH": str(folder / "bin"),
            "HOME": str(folder / "home"),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "NUCLEIC_RUNTIME_DIR": str(self.root / "run"),
            "NUCLEIC_FAKE_JOURNAL": str(self.root / "journal"),
        }
        if "LD_LIBRARY_PATH" in os.environ:
            own["LD_LIBRARY_PATH"] = os.environ["LD_LIBRARY_PATH"]
        return (agents.env if agents else {}) | own | self._node_env


def _found(name):
    return shutil.which(name, path=_SYSTEM_PATH) or name


def _ip(*commands, prefix=(), check=True):
    argv = [*prefix, _found("ip"), "-batch", "-"]
    done = subprocess.run(argv, input="\n".join(commands) + "\n", text=True, capture_output=True)
    assert done.returncode == 0 or not check, f"{commands}: {done.stderr}"
