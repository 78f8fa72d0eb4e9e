"""Runs the installed command, and says what it cost."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

# A child's peak starts at the size of whatever forked it, so a small process has to do that.
_WEIGHING = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""
_PEAK_UNITS_PER_MIB = 1 << (20 if sys.platform == "darwin" else 10)


@dataclass(frozen=True)
class Cost:
    stdout: str
    ms: float
    peak_mib: float


def cost_of(harness, *args, code=0, env=None):
    """The peak leaves out a command server. To weigh a quick command, pass `OWN_PROCESS`."""
    argv = [sys.executable, "-IS", "-c", _WEIGHING, *harness.argv(*args)]
    with tempfile.TemporaryFile() as stdout, open(os.devnull) as stdin:
        began = time.perf_counter()
        done = subprocess.run(
            argv,
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
            env=harness.env | (env or {}),
            cwd=harness.repo,
        )
        ms = 1000 * (time.perf_counter() - began)
        stdout.seek(0)
        text = stdout.read().decode()
    assert done.returncode == code, (args, done.returncode, text[-2000:], done.stderr[-2000:])
    return Cost(text, ms, int(done.stderr.split()[-1]) / _PEAK_UNITS_PER_MIB)
