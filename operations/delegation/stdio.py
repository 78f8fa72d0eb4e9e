"""Serves the delegation tools over standard input and output, until the input ends."""

import contextlib
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import BinaryIO

from nucleic.adapters import delegation_protocol as protocol
from nucleic.adapters import jsonrpc
from nucleic.core.errors import NucleicError
from nucleic.core.limits import DELEGATION_CALLS_MAX, MCP_BODY_BYTES_MAX
from nucleic.operations import authorisation
from nucleic.operations.caller import Caller
from nucleic.operations.configuration import checked_config
from nucleic.operations.delegation import tools
from nucleic.operations.delegation.delegators import ClientSettings, Delegator
from nucleic.operations.repositories.trust import checkout_at
from nucleic.operations.sessions import sandboxes, starting

_FAILED = NucleicError(
    "internal", "The call failed, and may have taken effect.", "see what exists with `list`"
)


def serve(
    caller: Caller, settings: ClientSettings, label: str | None, source: BinaryIO, sink: BinaryIO
) -> None:
    """`label` says whose sessions these are. By default it is the name that the client gives."""
    _Server(caller, _delegators(caller, settings, label), sink).run(source)


def _delegators(
    caller: Caller, settings: ClientSettings, label: str | None
) -> Callable[[str], Delegator]:
    """Inside a session the settings count for nothing, as an agent could have chosen them."""
    if (own := authorisation.calling_session(caller)) is not None:
        return lambda _client: Delegator.of_session(caller.home, own)
    folder = str(starting.start_folder(settings.repo))
    git_dir, placed = checkout_at(caller, folder)[0].git_dir, replace(settings, repo=folder)
    default = checked_config(caller.home).sandbox.default
    is_sandboxed = default if settings.sandbox is None else settings.sandbox
    sandboxes.check_mode(settings.widest, is_sandboxed=is_sandboxed)
    return lambda client: Delegator.of_client(caller.home, git_dir, label or client, placed)


class _Server:
    def __init__(
        self, caller: Caller, delegator_for: Callable[[str], Delegator], sink: BinaryIO
    ) -> None:
        self._caller = caller
        self._delegator_for = delegator_for
        self._client = ""
        self._sink = sink
        self._writing = threading.Lock()
        self._calls: dict[threading.Thread, tuple[object, threading.Event]] = {}

    def run(self, source: BinaryIO) -> None:
        while line := source.readline(MCP_BODY_BYTES_MAX):
            if len(line) == MCP_BODY_BYTES_MAX and not line.endswith(b"\n"):
                while (rest := source.readline(MCP_BODY_BYTES_MAX)) and not rest.endswith(b"\n"):
                    pass
                self._write(protocol.protocol_error(None, jsonrpc.PARSE_ERROR, "too long"))
            elif line.strip():
                self._receive(line)
        for thread, (_, has_left) in list(self._calls.items()):
            has_left.set()
            thread.join()

    def _receive(self, line: bytes) -> None:
        match message := protocol.read(line):
            case protocol.Answer():
                self._client = message.client or self._client
                self._write(message.line)
            case protocol.Cancel():
                for call_id, has_left in list(self._calls.values()):
                    if call_id == message.id:
                        has_left.set()
            case protocol.Call() if len(self._calls) >= DELEGATION_CALLS_MAX:
                self._write(protocol.refusal(message.id, protocol.TOO_MANY_CALLS))
            case protocol.Call():
                has_left = threading.Event()
                thread = threading.Thread(
                    target=self._perform, args=(message, has_left), daemon=True
                )
                self._calls[thread] = (message.id, has_left)
                thread.start()

    def _perform(self, call: protocol.Call, has_left: threading.Event) -> None:
        caller = replace(self._caller, has_left=has_left.is_set)
        answer = protocol.refusal(call.id, _FAILED)
        try:
            answer = tools.answer(caller, self._delegator_for(self._client), call)
        finally:
            self._write(answer)
            del self._calls[threading.current_thread()]

    def _write(self, line: bytes) -> None:
        with self._writing, contextlib.suppress(BrokenPipeError):
            self._sink.write(line)
            self._sink.flush()
