"""A process that imports its modules once, and then forks for each job.

The forks share its memory and start in milliseconds. It reads one command per line from stdin.
It answers `fork JOB` with a pid and `reap PID` with an exit code. On `run JOB` it does the job
itself.
"""

import contextlib
import os
import select
import subprocess
import sys


def await_job() -> str | None:
    """Serve commands, and return in each process that gets a job. There must be no threads."""
    for line in sys.stdin:
        order, _, subject = line.strip().partition(" ")
        if order == "reap":
            answer = os.waitstatus_to_exitcode(os.waitpid(int(subject), 0)[1])
        elif order == "run" or (answer := os.fork()) == 0:
            if order != "run":
                os.setsid()
            with open(os.devnull, "r+b") as null:
                os.dup2(null.fileno(), 0)
                os.dup2(null.fileno(), 1)
            return subject
        with contextlib.suppress(BrokenPipeError):
            os.write(1, b"%d\n" % answer)
    return None


class ForkServer:
    """The client of `await_job`. Use it from one thread at a time; any may kill its process."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process
        self.has_copies = False

    def fork(self, job: str, timeout_s: float) -> int | None:
        """Return the fork's pid, which is reserved until `reap`, or None if the server failed."""
        self.has_copies = True
        return self._ask(f"fork {job}", timeout_s)

    def reap(self, pid: int, timeout_s: float) -> int | None:
        """Return the exit code of a fork that has exited."""
        return self._ask(f"reap {pid}", timeout_s)

    def run(self, job: str) -> bool:
        is_given = self._tell(f"run {job}")
        self._close_pipes()
        return is_given

    def end(self) -> None:
        """Kill the server. Its forks keep running."""
        self.process.kill()
        self.process.wait()
        self._close_pipes()

    def _ask(self, order: str, timeout_s: float) -> int | None:
        assert self.process.stdout is not None
        if self.process.returncode is None and self._tell(order):
            poller = select.poll()
            poller.register(self.process.stdout, select.POLLIN)
            if poller.poll(timeout_s * 1000) and (answer := self.process.stdout.read(64)):
                return int(answer)
        self.end()  # A late answer would be taken for the next one.
        return None

    def _tell(self, order: str) -> bool:
        assert self.process.stdin is not None
        try:
            self.process.stdin.write(f"{order}\n".encode())
        except BrokenPipeError:
            return False
        return True

    def _close_pipes(self) -> None:
        for pipe in (self.process.stdin, self.process.stdout):
            if pipe is not None:
                pipe.close()
