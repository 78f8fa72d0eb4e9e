"""Starts Nucleic's own long-lived processes, and recognises them by their command lines."""

import os
import resource
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, get_args

import psutil

Module = Literal[
    "nucleic.supervisor",
    "nucleic.broker",
    "nucleic.workers",
    "nucleic.sync",
    "nucleic.workflows",
    "nucleic.cluster",
    "nucleic.cli.server",
]

_MODULES = get_args(Module)
# No keys, no agent's marker and no PYTHONPATH: only what it takes to start Python.
_INHERITED = (
    "HOME",
    "PATH",
    "SHELL",
    "TMPDIR",
    "TZ",
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "PYTHONUSERBASE",
)
_DESCRIPTORS_WANTED = 4096
_STDERR_BYTES_MAX = 1024 * 1024


def command(module: Module, arguments: Sequence[str]) -> list[str]:
    """-P keeps the current folder, which may be a user's repository, off the import path."""
    return [sys.executable, "-P", "-X", "utf8", "-m", module, *arguments]


def environment() -> dict[str, str]:
    return {name: os.environ[name] for name in _INHERITED if name in os.environ}


def start(
    module: Module,
    arguments: Sequence[str],
    stderr_file: Path,
    *,
    stdin: int = subprocess.DEVNULL,
    stdout: int = subprocess.DEVNULL,
) -> subprocess.Popen[bytes]:
    """Start the module in its own OS session, so that it outlives its parent and its terminal."""
    stderr = _open_stderr(stderr_file)
    try:
        return subprocess.Popen(
            command(module, arguments),
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            cwd="/",
            env=environment(),
            start_new_session=True,
            bufsize=0,
        )
    finally:
        os.close(stderr)


def is_ours(pid: int) -> bool:
    """Whether this is a Nucleic service. An agent may have started one, which must outlive it."""
    try:
        arguments = psutil.Process(pid).cmdline()
    except (psutil.Error, OSError, SystemError):  # On macOS, an exiting process gives any of them.
        return False
    return arguments[1:5] == ["-P", "-X", "utf8", "-m"] and any(
        m in arguments[5:6] for m in _MODULES
    )


def raise_descriptor_limit() -> None:
    """The broker holds two descriptors for each session, and macOS allows 256 by default."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = (
        _DESCRIPTORS_WANTED if hard == resource.RLIM_INFINITY else min(hard, _DESCRIPTORS_WANTED)
    )
    if soft != resource.RLIM_INFINITY and soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _open_stderr(path: Path) -> int:
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    except OSError:
        return os.open(os.devnull, os.O_WRONLY)  # A full disk must not stop a recovery.
    if os.fstat(descriptor).st_size > _STDERR_BYTES_MAX:
        os.ftruncate(descriptor, 0)
    return descriptor
