"""The tool calls that a script can make, and what they really do."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable

from nucleic.fake_clis.script import BadScript, Step
from nucleic.fake_clis.wire import Call, Result

POLL_SECONDS = 0.02

_SLEEPER = """
import os, sys, time
if os.fork() == 0:
    with open(sys.argv[1] + ".new", "w") as file:
        file.write(str(os.getpid()))
    os.rename(sys.argv[1] + ".new", sys.argv[1])
    time.sleep(3600)
"""

_running: set[subprocess.Popen[bytes]] = set()


def call_for(step: Step, subagent: str | None) -> Call:
    if step.verb == "RUN":
        return Call("run", subagent, command=step.argument)
    if step.verb == "PLAN":
        return Call("plan", subagent, text=step.argument)
    if step.verb == "ASK":
        question, *choices = (part.strip() for part in step.argument.split("|"))
        return Call("question", subagent, text=question, choices=tuple(choices))
    path, _, text = step.argument.partition(" ")
    if not path:
        raise BadScript("WRITE takes a path, as in `WRITE: notes.txt hello`")
    return Call("write", subagent, path=os.path.abspath(path), text=text + "\n")


def run(command: str, interrupted: Callable[[], bool]) -> Result:
    # Output goes to a file, since a child that is left behind would hold a pipe open.
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            ["/bin/sh", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        code = _wait(process, interrupted)
        output.seek(0)
        text = output.read().decode(errors="replace")
    if code is None:
        return Result("interrupted", text)
    return Result("failed" if code else "ok", text, code)


def write(path: str, text: str) -> Result:
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w", encoding="utf-8", errors="replace") as file:
            file.write(text)
    except OSError as error:
        return Result("failed", str(error))
    return Result("ok")


def detach(pid_file: str) -> None:
    """Leaves a sleeper that no process group or parent leads to, holding our stdout."""
    argv = [sys.executable, "-I", "-S", "-c", _SLEEPER, pid_file]
    subprocess.run(argv, stdin=subprocess.DEVNULL, start_new_session=True, check=True)


def kill_running() -> None:
    for process in list(_running):
        _kill(process)


def _wait(process: subprocess.Popen[bytes], interrupted: Callable[[], bool]) -> int | None:
    _running.add(process)
    try:
        while not interrupted():
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.wait(POLL_SECONDS)
        _kill(process)
        process.wait()
        return None
    finally:
        _running.discard(process)


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
