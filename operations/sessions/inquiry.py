"""Starts an agent for a moment, to ask it something outside any session."""

import contextlib
import itertools
import os
import selectors
import subprocess
import time
from collections import deque
from collections.abc import Iterator, Mapping

from nucleic.adapters import fields, jsonrpc
from nucleic.adapters.base import Adapter
from nucleic.adapters.history import Reply, Unreadable
from nucleic.core.limits import MIB, STDERR_TAIL_BYTES
from nucleic.core.model import Json
from nucleic.core.text import jsonlines
from nucleic.core.text.display import one_line, printable
from nucleic.processes import children, launcher
from nucleic.workers.runtime.launch import environment_for_checks

ANSWER_TIMEOUT_S = 60.0


@contextlib.contextmanager
def inquiry(adapter: Adapter, env: Mapping[str, str]) -> Iterator["Inquiry"]:
    """Within the block, an answer of an unexpected shape also raises `Unreadable`."""
    access = Inquiry(adapter, env)
    with contextlib.closing(access), known_forms_only():
        yield access


@contextlib.contextmanager
def known_forms_only() -> Iterator[None]:
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise Unreadable("the agent gave it in a form that Nucleic does not know") from None


class Inquiry:
    """Does the I/O for an adapter, as `adapters.history.Access` describes."""

    def __init__(self, adapter: Adapter, env: Mapping[str, str]) -> None:
        self.env = environment_for_checks(adapter, env)
        self._adapter = adapter
        self._child: subprocess.Popen[bytes] | None = None
        self._ids = itertools.count(1)
        self._framer = jsonlines.Framer()
        self._lines: deque[bytes | jsonlines.Overlong] = deque()
        self._stderr = b""

    def call(self, method: str, params: Json) -> Reply:
        call_id, notifications = next(self._ids), list[Json]()
        self._write(jsonrpc.request(call_id, method, params))
        deadline = time.monotonic() + ANSWER_TIMEOUT_S
        while True:
            message = self._next_message(deadline)
            if "id" not in message:
                notifications.append(message)
            elif not jsonrpc.is_response(message):
                self._write(jsonrpc.error_response(message["id"], jsonrpc.METHOD_NOT_FOUND, "no"))
            elif message["id"] == call_id:
                if not isinstance(message.get("result"), dict):
                    said = fields.mapping(message.get("error")).get("message")
                    raise Unreadable(f"the agent answered: {one_line(printable(str(said)), 500)}")
                return Reply(message["result"], notifications)

    def notify(self, method: str) -> None:
        self._write(jsonrpc.notification(method))

    def files(self, folder: str) -> dict[str, float]:
        found = {}
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                with contextlib.suppress(OSError):
                    found[entry.name] = entry.stat().st_mtime
        return found

    def lines(self, path: str) -> Iterator[bytes]:
        try:
            with open(path, "rb") as file:
                yield from file
        except OSError as error:
            raise Unreadable(f"{path} cannot be read ({error.strerror})") from None

    def close(self) -> None:
        if self._child is not None:
            children.dismiss(self._child)

    def _write(self, message: Json) -> None:
        if self._child is None:
            cwd = self._adapter.launch.cwd
            spec = launcher.ProcessSpec("inquiry", self._adapter.argv(), cwd, self.env)
            try:
                self._child = launcher.start(spec)
            except OSError as error:
                raise Unreadable(f"the agent cannot be started ({error.strerror})") from None
        assert self._child.stdin is not None
        with contextlib.suppress(BrokenPipeError):  # The next read reports that it has exited.
            self._child.stdin.write(jsonlines.encode(jsonrpc.with_version(message)))

    def _next_message(self, deadline: float) -> Json:
        while True:
            while not self._lines:
                self._read(deadline)
            if isinstance(line := self._lines.popleft(), jsonlines.Overlong):
                raise Unreadable(f"the agent's answer is too large ({line.size:,} bytes)")
            with contextlib.suppress(ValueError):
                return fields.mapping(jsonlines.parse(line))

    def _read(self, deadline: float) -> None:
        child = self._child
        assert child is not None and child.stdout is not None and child.stderr is not None
        with selectors.DefaultSelector() as selector:
            for pipe in (child.stderr, child.stdout):
                if not pipe.closed:
                    selector.register(pipe, selectors.EVENT_READ)
            ready = [key.fileobj for key, _ in selector.select(deadline - time.monotonic())]
        if time.monotonic() >= deadline:
            raise Unreadable(f"the agent did not answer within {ANSWER_TIMEOUT_S:.0f} s")
        if child.stderr in ready:
            if not (chunk := child.stderr.read(MIB)):
                child.stderr.close()
            self._stderr = (self._stderr + chunk)[-STDERR_TAIL_BYTES:]
        if child.stdout in ready:
            if not (chunk := child.stdout.read(MIB)):
                said = one_line(printable(self._stderr.decode(errors="replace"))[-500:], 500)
                raise Unreadable(f"the agent exited ({said or 'it printed nothing'})")
            self._lines += self._framer.feed(chunk)
