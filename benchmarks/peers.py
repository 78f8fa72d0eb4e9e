"""The programs that Nucleic is measured beside. `make bench` installs each one apart."""

import contextlib
import os
import subprocess
from pathlib import Path

from tests.support.waiting import until

PEERS = Path(__file__).parents[1] / "build" / "peers"
EARLIER = PEERS / "e3f47b2"  # A commit of Nucleic itself, with a .venv of its own.
SDK_PYTHON = PEERS / "sdk" / "bin" / "python"
_NODE_BIN = PEERS / "acpx" / "node_modules" / ".bin"


def acpx(agent, *args):
    return [_NODE_BIN / "node", os.path.realpath(_NODE_BIN / "acpx"), "--agent", agent, *args]


@contextlib.contextmanager
def supervisord(harness, command, count):
    """With `count` running programs. Gives the command line of its `status`."""
    folder, programs = harness.root / "supervisord", PEERS / "supervisor" / "bin"
    folder.mkdir()
    (config := folder / "config").write_text(
        f"[supervisord]\nnodaemon=true\nsilent=true\nlogfile={folder}/log\npidfile={folder}/pid\n"
        f"childlogdir={folder}\n[unix_http_server]\nfile={folder}/socket\n"
        f"[supervisorctl]\nserverurl=unix://{folder}/socket\n[rpcinterface:supervisor]\n"
        "supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface\n"
        f"[program:p]\ncommand={command}\nnumprocs={count}\nprocess_name=p%(process_num)d\n"
        "autorestart=true\nstartsecs=0\n"
    )
    status = [programs / "supervisorctl", "-c", config, "status"]
    with subprocess.Popen([programs / "supervisord", "-c", config], env=harness.env) as daemon:
        try:
            until(lambda: output_of(status, harness, check=False).count("RUNNING") == count)
            yield status
        finally:
            daemon.terminate()


def output_of(argv, harness, check=True):
    options = {"env": harness.env, "cwd": harness.repo, "stdin": subprocess.DEVNULL}
    return subprocess.run(argv, capture_output=True, text=True, check=check, **options).stdout
