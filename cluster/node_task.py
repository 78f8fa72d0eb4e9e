"""The task of the system job: it keeps a node's service and gateway running until TERM.

Nomad ends every process of a task when the task exits. So this one does little, and the gateway
is a child that it can replace.
"""

import contextlib
import fcntl
import os
import pwd
import re
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from nucleic.cluster import jobs
from nucleic.cluster.holding import is_at_work
from nucleic.cluster.reasons import Failure
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.operations.caller import Caller
from nucleic.operations.service import lifecycle
from nucleic.store.files import replace_file
from nucleic.store.home import Home
from nucleic.store.sessions import listing
from nucleic.supervisor import control
from nucleic.sync.pairing import devices, keystore

DEFAULT_CONFIG = b"""\
# Nucleic wrote this file because there was none. It never changes one that exists.
sleep_after_s = 60  # A session at rest holds no room in Nomad, so its agent should not stay long.
max_running = 100000  # Nomad decides how many sessions run here.
"""

_POLL_S = 0.25
_CLEAN_STOP_S = 60
_GATEWAY_STOP_S = 5


def session_environment(of_task: Mapping[str, str]) -> dict[str, str]:
    """The task's own environment without Nomad's part. No login shell is ever asked."""
    env = {name: value for name, value in of_task.items() if not name.startswith("NOMAD_")}
    env.pop("PWD", None)  # That is the allocation's folder.
    if not env.get("HOME"):  # systemd sets none for a service of root's.
        env["HOME"] = pwd.getpwuid(os.getuid()).pw_dir
    folders, own = env.get("PATH", os.defpath).split(os.pathsep), f"{env['HOME']}/.local/bin"
    env["PATH"] = os.pathsep.join(folders if own in folders else [*folders, own])
    return env


def serve(home: Home, device: str, address: str) -> int:
    """`device` is a public key, in hex. Returns the task's exit code."""
    if "NOMAD_ALLOC_DIR" not in os.environ or not re.fullmatch(keystore.HEX_KEY, device):
        fix = Advice(NextCommand("cluster", "up"))
        raise NucleicError("bad_argument", "Only Nomad runs this command.", fix, Exit.USAGE)
    device_key = bytes.fromhex(device)
    key_file = Path(os.environ["NOMAD_ALLOC_DIR"], jobs.KEY_FILE)
    env = session_environment(os.environ) | {"NUCLEIC_HOME": str(home.root)}
    os.environ.clear()
    os.environ.update(env)
    os.chdir("/")
    task = _Task(Caller(home, env, lambda _text: None), address, key_file)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, task.ask_to_stop)
    try:
        presence = _enter(home, device_key)
    except (NucleicError, OSError):
        return Failure.HOME
    with presence:
        if failure := task.run():
            return failure
        _leave(home, device_key, presence)
    return 0


class _Task:
    def __init__(self, caller: Caller, address: str, key_file: Path) -> None:
        self._caller, self._home = caller, caller.home
        module = "nucleic.cluster.node_gateway"
        self._gateway_argv = [sys.executable, "-P", "-X", "utf8", "-m", module]
        self._gateway_argv += [str(caller.home.root), address, str(key_file)]
        self._key_file = key_file
        self._stop_by: float | None = None

    def ask_to_stop(self, *_: object) -> None:
        self._stop_by = self._stop_by or time.monotonic() + jobs.STOP_S - _CLEAN_STOP_S

    def run(self) -> Failure | None:
        self._key_file.unlink(missing_ok=True)
        gateway = subprocess.Popen(self._gateway_argv, stdin=subprocess.PIPE)
        try:
            lifecycle.start(self._caller)
            while not self._is_done():
                time.sleep(_POLL_S)
                if gateway.poll() is not None:
                    if not self._key_file.exists():  # It has never listened.
                        is_port = gateway.returncode == Failure.PORT
                        return Failure.PORT if is_port else Failure.SERVICE
                    gateway.communicate()
                    gateway = subprocess.Popen(self._gateway_argv, stdin=subprocess.PIPE)
                with contextlib.suppress(NucleicError, OSError):
                    if not control.status(self._home).running:
                        control.start(self._home)
        except NucleicError as error:
            print(error.message, file=sys.stderr)
            return Failure.CONFIG if error.code == "bad_config" else Failure.SERVICE
        finally:
            try:
                gateway.communicate(timeout=_GATEWAY_STOP_S)  # It leaves when its stdin closes.
            except subprocess.TimeoutExpired:
                gateway.kill()
        return None

    def _is_done(self) -> bool:
        if self._stop_by is None:
            return False
        is_late = time.monotonic() > self._stop_by
        return is_late or not any(map(is_at_work, listing.current_sessions(self._home)))


def _enter(home: Home, device_key: bytes) -> IO[str]:
    """Prepares the home, and returns a lock that every task which serves this home shares."""
    home.create()
    log = os.open(home.logs / "node.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    for stream in (1, 2):  # Not even a traceback may reach Nomad.
        os.dup2(log, stream)
    os.close(log)
    presence = (home.root / "node.lock").open("w")
    fcntl.flock(presence, fcntl.LOCK_SH)
    if not os.path.lexists(home.config_file):
        replace_file(home.config_file, DEFAULT_CONFIG, durable=True)
    if (device := devices.find(home, device_key)) is None or device.scope != "control":
        name = f"cluster-{devices.id_of(device_key)}"
        devices.add(home, device_key, name, "control", invitation="cluster")
    return presence


def _leave(home: Home, device_key: bytes, presence: IO[str]) -> None:
    try:
        fcntl.flock(presence, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return  # This task's successor, or another user's task, still needs the service.
    control.stop(home)
    if (device := devices.find(home, device_key)) is not None:
        devices.remove(home, device)
