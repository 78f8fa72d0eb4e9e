"""The one place that starts an agent's or a repository's code.

Callers describe a process with a `ProcessSpec` and hand it to this module, so anything that must
apply to all such processes, such as a sandbox, has one place to go.

Git's hooks do not pass through here. Git starts them itself, as children of whoever ran git: an
agent's `git commit` runs them inside the agent's launch, but Nucleic's own git commands
(`worktrees/git.py`) run them outside any launch.
"""

import contextlib
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from nucleic.processes import children
from nucleic.processes.system import term_with_parent
from nucleic.processes.tree import MARKER

ScriptPurpose = Literal["setup", "check", "teardown"]
Purpose = Literal["agent", "terminal", "inquiry", "login_probe", "version_probe", ScriptPurpose]

# This program waits for one byte on a pipe and then becomes the real program. The caller can thus
# record the pid before the agent runs. The marker is added only at that point, because until then
# the worker is ending every marked process of the previous agent.
_WAIT_THEN_EXEC = """
import os, signal, sys
pipe, name, value, *argv = sys.argv[1:]
if os.read(int(pipe), 1):
    os.close(int(pipe))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execve(argv[0], argv, os.environ | {name: value})
"""


@dataclass(frozen=True)
class ProcessSpec:
    """What to run, why, where, and with which environment. Nothing else is inherited."""

    purpose: Purpose
    # Arguments and variables can hold tokens, so they are kept out of logs and tracebacks.
    argv: Sequence[str] = field(repr=False)
    cwd: str
    env: Mapping[str, str] = field(repr=False)


@dataclass(frozen=True)
class PausedProcess:
    """A process that has its pid, but does not run its program until `resume` is called."""

    process: subprocess.Popen[bytes]
    resume: Callable[[], object]


def script_spec(
    purpose: ScriptPurpose, script: str, cwd: str, env: Mapping[str, str]
) -> ProcessSpec:
    """Describe a shell script that gets no input and sends its stderr to its stdout."""
    argv = ("/bin/sh", "-c", f"exec 2>&1 </dev/null\n{script}")
    return ProcessSpec(purpose, argv, cwd, {**env, "PWD": cwd})


def start(spec: ProcessSpec) -> subprocess.Popen[bytes]:
    """Start the process on three pipes, as `children.start` does.

    On Linux, an agent gets SIGTERM when the thread that started it ends.
    """
    before_exec = term_with_parent() if spec.purpose == "agent" else None
    return children.start(spec.argv, spec.cwd, spec.env, before_exec)


def run(spec: ProcessSpec, timeout_s: float) -> children.Finished:
    """Run the process to its end, or until the time is up, and return what it printed."""
    return children.collect(start(spec), timeout_s)


@contextlib.contextmanager
def start_on_terminal(spec: ProcessSpec) -> Iterator[PausedProcess]:
    """Start the process, paused, on the caller's terminal. Leaving the block ends it."""
    read_end, write_end = os.pipe()
    waiter = [sys.executable, "-I", "-S", "-c", _WAIT_THEN_EXEC, str(read_end)]
    with open(read_end, "rb"), open(write_end, "wb", buffering=0) as pipe:
        child = subprocess.Popen(
            [*waiter, MARKER, spec.env[MARKER], *spec.argv],
            cwd=spec.cwd,
            env={name: value for name, value in spec.env.items() if name != MARKER},
            pass_fds=[read_end],
            preexec_fn=term_with_parent(),
        )
        try:
            yield PausedProcess(child, lambda: pipe.write(b"1"))
        finally:
            child.terminate()
            child.wait()
