"""The threads that move bytes to and from one agent process."""

import contextlib
import os
import select
import subprocess
import threading
from collections.abc import Callable, Mapping
from queue import SimpleQueue

from nucleic.core.limits import (
    AGENT_INPUT_BYTES_MAX,
    INBOX_READS_MAX,
    KIB,
    MIB,
    STDERR_TAIL_BYTES,
)
from nucleic.processes.actors import start_thread
from nucleic.processes.system import exit_descriptor
from nucleic.telemetry.log import Private, log

_READ_BYTES = 64 * KIB
_PIPE_BYTES_MAX = 1 * MIB
# After this many reads, only the end of stderr is logged, when the agent exits.
_STDERR_READS_LOGGED = 50


class Pipes:
    """Moves an agent's input and output.

    It reads no faster than `consumed` is called, so an agent that writes too much has to wait.
    """

    def __init__(
        self,
        process: subprocess.Popen[bytes],
        on_output: Callable[[bytes, Callable[[], None]], None],
        on_exit: Callable[[], None],
    ) -> None:
        self.process = process
        self._on_output = on_output
        self._on_exit = on_exit
        # This serves as a semaphore, and is much quicker than one.
        self._credits: SimpleQueue[None] = SimpleQueue()
        for _ in range(INBOX_READS_MAX):
            self._grant_read()
        self._is_abandoned = False
        self._stderr = b""
        self._stderr_reads = 0
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        self._bytes_queued = self._bytes_written = 0
        self._reader: threading.Thread | None = None

    def start(self) -> None:
        self._reader = start_thread("agent-out", self._read)
        start_thread("agent-in", self._write)

    @property
    def stderr_tail(self) -> str:
        return self._stderr.decode(errors="replace")

    def write(self, data: bytes) -> bool:
        """Queues input for the agent. Returns False if the agent has left too much of it unread."""
        if self._bytes_queued + len(data) - self._bytes_written > AGENT_INPUT_BYTES_MAX:
            return False
        self._bytes_queued += len(data)
        self._outbox.put(data)
        return True

    def abandon(self) -> None:
        """Closes stdin, and from now on discards the output, so that the agent can exit."""
        self._is_abandoned = True
        self._grant_read()
        self._outbox.put(None)

    def join(self, timeout_s: float) -> None:
        if self._reader is not None:
            self._reader.join(timeout_s)

    def _grant_read(self) -> None:
        self._credits.put(None)

    def _read(self) -> None:
        assert self.process.stdout is not None and self.process.stderr is not None
        with self.process.stdout as stdout, self.process.stderr as stderr:
            sinks = {stdout.fileno(): self._take_output, stderr.fileno(): self._take_stderr}
            self._read_until_exit(sinks)
            for descriptor, sink in sinks.items():
                _drain(descriptor, sink)
        self._on_exit()

    def _read_until_exit(self, sinks: Mapping[int, Callable[[bytes], None]]) -> None:
        """Reads until the process exits.

        End of file does not show that, because a detached child may hold a pipe open, and the agent
        may close one early.
        """
        try:
            exited = exit_descriptor(self.process.pid)
        except ProcessLookupError:
            return
        poller = select.poll()
        for descriptor in (*sinks, exited):
            poller.register(descriptor, select.POLLIN)
        while exited not in (ready := dict(poller.poll())):
            for descriptor in ready:
                if chunk := os.read(descriptor, _READ_BYTES):
                    sinks[descriptor](chunk)
                else:
                    poller.unregister(descriptor)
        os.close(exited)

    def _take_output(self, chunk: bytes) -> None:
        if not self._is_abandoned:
            self._credits.get()
        if not self._is_abandoned:
            self._on_output(chunk, self._grant_read)

    def _take_stderr(self, chunk: bytes) -> None:
        self._stderr = (self._stderr + chunk)[-STDERR_TAIL_BYTES:]
        self._stderr_reads += 1
        if self._stderr_reads <= _STDERR_READS_LOGGED:
            log("agent_stderr", bytes=len(chunk), text=Private(chunk.decode(errors="replace")))

    def _write(self) -> None:
        assert self.process.stdin is not None
        with contextlib.suppress(BrokenPipeError), self.process.stdin as stdin:
            while (data := self._outbox.get()) is not None and not self._is_abandoned:
                rest = memoryview(data)
                while rest:
                    rest = rest[os.write(stdin.fileno(), rest) :]
                self._bytes_written += len(data)


def _drain(descriptor: int, sink: Callable[[bytes], None]) -> None:
    """Reads what the pipe held when the agent exited, but not all that a surviving child adds."""
    os.set_blocking(descriptor, False)
    with contextlib.suppress(BlockingIOError):
        for _ in range(_PIPE_BYTES_MAX // _READ_BYTES):
            if not (chunk := os.read(descriptor, _READ_BYTES)):
                return
            sink(chunk)
