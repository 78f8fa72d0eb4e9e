"""Starts and waits for child processes, and reaps the orphans that this process adopts.

Use this directly only for Nucleic's own tools, such as git. An agent's or a repository's code is
started through `launcher`.
"""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from weakref import WeakSet

_TERM_GRACE_S = 2.0
_REAP_WAIT_S = 10.0

# Reaping a child that `Popen` waits for would make it report success, whatever the real code.
_awaited: set[int] = set()
_awaited_lock = threading.Lock()


@dataclass(frozen=True)
class Finished:
    code: int | None  # None if the process ran out of time.
    stdout: bytes
    stderr: bytes


class Cancellation:
    """Passes Ctrl-C on to threads that run children, since only the main thread gets the signal."""

    def __init__(self) -> None:
        self.children: WeakSet[subprocess.Popen[bytes]] = WeakSet()
        self.is_cancelled = False

    def include_this_thread(self) -> None:
        _cancellation.set(self)

    def cancel(self) -> None:
        """Ends those threads' children. To start or collect one then raises KeyboardInterrupt."""
        with _awaited_lock:
            self.is_cancelled = True
            for child in self.children:
                _signal_group(child, signal.SIGTERM)


_cancellation: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)


def start(
    argv: Sequence[str],
    cwd: str,
    env: Mapping[str, str],
    preexec_fn: Callable[[], None] | None = None,
    descriptors: Sequence[int] = (),
    input_descriptor: int | None = None,
) -> subprocess.Popen[bytes]:
    """Start a child on pipes, with no terminal to prompt on. Call `forget` once it is reaped."""
    pipe = subprocess.PIPE
    with _awaited_lock:
        _raise_if_cancelled()
        child = subprocess.Popen(
            argv,
            stdin=pipe if input_descriptor is None else input_descriptor,
            stdout=pipe,
            stderr=pipe,
            cwd=cwd,
            env=env,
            start_new_session=True,
            preexec_fn=preexec_fn,
            pass_fds=descriptors,
            bufsize=0,
        )
        _awaited.add(child.pid)
        if (cancellation := _cancellation.get()) is not None:
            cancellation.children.add(child)
    return child


def forget(child: subprocess.Popen[bytes]) -> None:
    with _awaited_lock:
        _awaited.discard(child.pid)


def is_awaited(pid: int) -> bool:
    with _awaited_lock:
        return pid in _awaited


def exit_code(child: subprocess.Popen[bytes]) -> int | None:
    """Reap a child that has exited. This waits, because macOS reports an exit slightly early."""
    try:
        return child.wait(_REAP_WAIT_S)
    except subprocess.TimeoutExpired:
        return None


def run(
    argv: Sequence[str], cwd: str, env: Mapping[str, str], timeout_s: float, stdin: bytes = b""
) -> Finished:
    return collect(start(argv, cwd, env), timeout_s, stdin)


def collect(child: subprocess.Popen[bytes], timeout_s: float, stdin: bytes = b"") -> Finished:
    """Read a child's output until it exits. If the time runs out first, end it."""
    try:
        stdout, stderr = child.communicate(stdin, timeout_s)
        _raise_if_cancelled()
        return Finished(child.returncode, stdout, stderr)
    except subprocess.TimeoutExpired as expired:
        return Finished(None, expired.stdout or b"", expired.stderr or b"")
    finally:
        dismiss(child)


def dismiss(child: subprocess.Popen[bytes]) -> None:
    """Ends the child's process group if the child still runs, and closes its pipes."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        _signal_group(child, number)
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(_TERM_GRACE_S)
    for pipe in (child.stdin, child.stdout, child.stderr):
        if pipe is not None:
            pipe.close()
    forget(child)


def reap_orphans() -> None:
    if not hasattr(os, "waitid"):
        return  # macOS before Python 3.13, which has no subreaper and so no orphans.
    with _awaited_lock, contextlib.suppress(ChildProcessError):
        while exited := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if exited.si_pid in _awaited:
                return
            os.waitpid(exited.si_pid, 0)


def _signal_group(child: subprocess.Popen[bytes], number: int) -> None:
    if child.returncode is None:  # Not reaped yet, so the group's id is still its own.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, number)


def _raise_if_cancelled() -> None:
    if (cancellation := _cancellation.get()) is not None and cancellation.is_cancelled:
        raise KeyboardInterrupt
