"""The one place that starts an agent's or a repository's code.

Callers describe a process with a `ProcessSpec` and hand it to this module, which puts it in its
sandbox, and refuses to run anything unconfined in a sandboxed worktree.

Git's hooks do not pass through here. Git starts them itself, as children of whoever ran git: an
agent's `git commit` runs them inside the agent's launch, but Nucleic's own git commands
(`worktrees/git.py`) run them outside any launch, unless the worktree is sandboxed.
"""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from nucleic.core.errors import Exit, NucleicError
from nucleic.processes import children
from nucleic.processes.sandbox import records
from nucleic.processes.sandbox.profile import Sandbox
from nucleic.processes.sandbox.wrapping import Wrapped, wrapped
from nucleic.processes.system import term_with_parent
from nucleic.processes.tree import MARKER

ScriptPurpose = Literal["setup", "check", "teardown"]
Purpose = Literal[
    "agent", "terminal", "inquiry", "login_probe", "version_probe", "git", ScriptPurpose
]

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
    sandbox: Sandbox | None = field(default=None, repr=False)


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

    On Linux, an agent gets SIGTERM when the thread that started it ends, and a sandbox is killed.
    """
    with _command(spec) as command:
        if spec.purpose == "agent" and spec.sandbox is None:
            command.before_exec = term_with_parent()
        child = children.start(
            command.argv, command.cwd, command.env, command.before_exec, command.descriptors
        )
        command.started(child.pid)
    return child


def run(spec: ProcessSpec, timeout_s: float) -> children.Finished:
    """Run the process to its end, or until the time is up, and return what it printed."""
    return children.collect(start(spec), timeout_s)


@contextlib.contextmanager
def start_on_terminal(spec: ProcessSpec) -> Iterator[PausedProcess]:
    """Start the process, paused, on the caller's terminal. Leaving the block ends it."""
    read_end, write_end = os.pipe()
    waiter = [sys.executable, "-I", "-S", "-c", _WAIT_THEN_EXEC, str(read_end)]
    with open(read_end, "rb"), open(write_end, "wb", buffering=0) as pipe:
        with _command(spec) as command:
            child = subprocess.Popen(
                [*waiter, MARKER, spec.env[MARKER], *command.argv],
                cwd=command.cwd,
                env={name: value for name, value in command.env.items() if name != MARKER},
                pass_fds=[read_end, *command.descriptors],
                preexec_fn=command.before_exec or term_with_parent(),
            )
            command.started(child.pid)
        try:
            yield PausedProcess(child, lambda: pipe.write(b"1"))
        finally:
            child.send_signal(signal.SIGTERM if spec.sandbox is None else signal.SIGKILL)
            child.wait()


def _command(spec: ProcessSpec) -> contextlib.AbstractContextManager[Wrapped]:
    if spec.sandbox is not None:
        is_terminal = spec.purpose == "terminal"
        return wrapped(spec.sandbox, spec.argv, spec.cwd, spec.env, terminal=is_terminal)
    if (record := records.find(spec.cwd)) is not None:
        raise NucleicError(
            "outside_sandbox",
            f"Nothing was run, because {record.worktree} is sandboxed, and this command is not.",
            f"run it in {record.repo}",
            Exit.REFUSED,
        )
    return contextlib.nullcontext(Wrapped(list(spec.argv), spec.cwd, dict(spec.env)))
