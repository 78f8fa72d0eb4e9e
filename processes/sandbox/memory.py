"""Caps a sandbox's memory with a control group, which on Linux the user's systemd hands out."""

import functools
import os
import shutil
import sys
from collections.abc import Mapping

from nucleic.processes import children

# With these, systemd-run finds the user's manager.
MANAGER_VARIABLES = ("XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS")

_PROBE_TIMEOUT_S = 5.0
_PRINT_LIMIT = 'cat "/sys/fs/cgroup$(sed -n "s/^0:://p" /proc/self/cgroup)/memory.max"'


def capping_command(memory_mb: int, env: Mapping[str, str], path: str) -> list[str] | None:
    """Returns the words that go before a command to cap it, or None if this system cannot."""
    program = shutil.which("systemd-run", path=path) if sys.platform == "linux" else None
    if program is None:
        return None
    manager = tuple((name, env[name]) for name in MANAGER_VARIABLES if name in env)
    limits = ("-p", f"MemoryMax={memory_mb}M", "-p", "MemorySwapMax=0")
    # Without this policy, systemd would end the agent along with the process that used too much.
    for policy in (("-p", "OOMPolicy=continue"), ()):
        command = (program, "--user", "--scope", "--quiet", "--collect", *limits, *policy, "--")
        if _limit_under(command, manager) == str(memory_mb << 20):
            return list(command)
    return None


@functools.cache
def _limit_under(command: tuple[str, ...], manager: tuple[tuple[str, str], ...]) -> str:
    """Asks the kernel, since systemd accepts a limit even where it has no right to apply one."""
    env = {"PATH": os.defpath, **dict(manager)}
    ran = children.run([*command, "/bin/sh", "-c", _PRINT_LIMIT], "/", env, _PROBE_TIMEOUT_S)
    return ran.stdout.decode(errors="replace").strip()
