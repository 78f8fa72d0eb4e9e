"""Makes a real sandbox and tries it, on a folder, files and a server that exist only for that."""

import secrets
import select
import socket
import tempfile
from collections.abc import Mapping
from pathlib import Path

from nucleic.processes import launcher
from nucleic.processes.sandbox import toolchains, wrapping
from nucleic.processes.sandbox.profile import Sandbox
from nucleic.processes.sandbox.resolving import profile_of

_TIMEOUT_S = 20.0
_ATTEMPTS = """
import socket, sys
inside, hidden, outside, port = sys.argv[1:]
for attempt in (
    lambda: open(inside, "w").close(),
    lambda: print(open(hidden).read()),
    lambda: open(outside, "w").close(),
    lambda: socket.create_connection(("127.0.0.1", int(port)), 5),
):
    try:
        attempt()
    except OSError:
        pass
"""


def faults(env: Mapping[str, str]) -> list[str]:
    """Returns what went wrong. Each outcome is judged from outside the sandbox."""
    with (
        tempfile.TemporaryDirectory(prefix="nucleic-doctor-") as root,
        socket.create_server(("127.0.0.1", 0)) as server,
    ):
        inside, hidden, outside = (Path(root, n, "file") for n in ("own", "hidden", "read-only"))
        for file in (inside, hidden, outside):
            file.parent.mkdir()
        hidden.write_text(word := secrets.token_hex())
        profile = profile_of(
            read=[str(outside.parent), *wrapping.own_files()],
            write=[str(inside.parent)],
            hidden=[str(hidden.parent)],
        )
        targets = map(str, (inside, hidden, outside, server.getsockname()[1]))
        argv = [toolchains.own_python()[0], "-I", "-S", "-B", "-c", _ATTEMPTS, *targets]
        inner_env = {name: env[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in env}
        spec = launcher.ProcessSpec("inquiry", argv, "/", inner_env, Sandbox(profile))
        ran = launcher.run(spec, _TIMEOUT_S)
        if ran.code != 0:
            said = ran.stderr.decode(errors="replace").strip()[-500:] or "it printed nothing"
            return [f"a program did not run to its end ({said})"]
        happened = {
            "a write to its own folder failed": not inside.exists(),
            "a hidden file could be read": word.encode() in ran.stdout,
            "a read-only folder could be written to": outside.exists(),
            "a server on this machine could be reached": select.select([server], [], [], 0)[0],
        }
    return [fault for fault, did in happened.items() if did]
