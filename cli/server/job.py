"""Runs one client's command as if in the client's own process."""

import contextlib
import io
import marshal
import os
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from nucleic.cli import thin_client
from nucleic.cli.main import INTERRUPTED
from nucleic.cli.running import run_command_or_complete
from nucleic.cli.server.eligibility import needs_own_process
from nucleic.operations.authorisation import acting_for
from nucleic.processes.system import peer_pid

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_STREAMS = (0, 1, 2)


class Job:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._code = thin_client.DECLINED
        self._may_write = threading.Event()
        self._may_write.set()
        self._is_over = False
        self.was_interrupted = False

    def run(self) -> None:
        self._run_command()
        # This process no longer holds the client's streams, so their readers end when it does.
        with contextlib.suppress(OSError):
            self._connection.sendall(bytes([self._code]))

    def _run_command(self) -> None:
        with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
            try:
                arguments = self._take_clients_place(stack)
            except (EOFError, OSError, ValueError):
                return
            if os.environ.get(thin_client.COMPLETION_VARIABLE) or not needs_own_process(arguments):
                self._code = INTERRUPTED
                stack.enter_context(self._listening_to_client())
                self._code = run_command_or_complete(arguments)

    def _take_clients_place(self, stack: contextlib.ExitStack) -> list[str]:
        connection = self._connection
        stack.enter_context(acting_for(peer_pid(connection)))
        connection.sendall(thin_client.GREETING)
        length, descriptors, _, _ = socket.recv_fds(
            connection, thin_client.LENGTH_BYTES, len(_STREAMS) + 1
        )
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
            stack.callback(os.close, descriptor)
        if len(descriptors) <= len(_STREAMS):
            raise EOFError
        request = connection.recv(int.from_bytes(length), socket.MSG_WAITALL)
        arguments, env, umask = marshal.loads(request)
        *streams, folder = descriptors
        stack.callback(os.chdir, "/")
        os.fchdir(folder)
        os.getcwd()  # This fails if the folder is gone, or if macOS keeps the service out of it.
        stack.callback(os.umask, os.umask(umask))
        stack.callback(_set_environment, dict(os.environ))
        _set_environment(env)
        stack.enter_context(_using_streams(streams, self._may_write))
        return list(arguments)

    @contextlib.contextmanager
    def _listening_to_client(self) -> Iterator[None]:
        listener = threading.Thread(target=self._listen, name="client", daemon=True)
        listener.start()
        try:
            yield
        finally:
            self._is_over = True
            with contextlib.suppress(OSError):
                self._connection.shutdown(socket.SHUT_RD)
            listener.join()
            self._may_write.set()

    def _listen(self) -> None:
        with contextlib.suppress(OSError):
            while message := self._connection.recv(1):
                if message == thin_client.PAUSE:
                    self._may_write.clear()
                elif message == thin_client.CONTINUE:
                    self._may_write.set()
                elif not self._is_over:
                    self.was_interrupted = True
                    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
        if not self._is_over:
            os._exit(0)  # The client was killed, and its command ends with it.


class _PausableOutput(io.FileIO):
    """After Ctrl-Z the terminal is the shell's again, so nothing is written until `fg`."""

    def __init__(self, descriptor: int, may_write: threading.Event) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self._may_write = may_write

    def write(self, data: "ReadableBuffer") -> int:
        self._may_write.wait()
        return super().write(data)


@contextlib.contextmanager
def _using_streams(streams: Sequence[int], may_write: threading.Event) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for number, stream in zip(_STREAMS, streams, strict=True):
            own = os.dup(number)
            stack.callback(os.close, own)
            stack.callback(os.dup2, own, number)
            os.dup2(stream, number)
        for name, number in (("stdout", 1), ("stderr", 2)):
            buffer = io.BufferedWriter(_PausableOutput(number, may_write))
            text = io.TextIOWrapper(buffer, encoding="utf-8")
            stack.callback(_close_quietly, text)
            stack.callback(setattr, sys, name, getattr(sys, name))
            setattr(sys, name, text)
        yield


def _close_quietly(stream: io.TextIOBase) -> None:
    with contextlib.suppress(OSError):  # The command has dealt with a reader that has gone.
        stream.close()


def _set_environment(env: Mapping[str, str]) -> None:
    for name in os.environ.keys() - env.keys():
        del os.environ[name]
    os.environ.update(env)
    time.tzset()
    tempfile.tempdir = None  # It is derived from TMPDIR at first use, and then kept.
