"""The requests that Codex waits on. Each gets one reply, unless Codex takes it back."""

import re
from dataclasses import dataclass

from nucleic.adapters.base import Asked, Withdrawn
from nucleic.adapters.codex.link import Link, user_input
from nucleic.adapters.codex.requests import READERS, Reading
from nucleic.adapters.codex.threads import Thread, Threads
from nucleic.adapters.jsonrpc import INVALID_PARAMS, METHOD_NOT_FOUND, RequestId
from nucleic.core.limits import PENDING_APPROVALS_MAX
from nucleic.core.model import Json
from nucleic.core.text import jsonlines
from nucleic.core.transcript.calls import Decision

_METHOD = rb'"method"\s*:\s*"[^"]*"'
_ID = rb'"id"\s*:\s*(\d{1,18}|"[\w-]*")'
_REQUEST_HEAD = re.compile(
    rb"\s*\{\s*(?:%b\s*,\s*%b\s*,|%b\s*,\s*%b)" % (_METHOD, _ID, _ID, _METHOD)
)


@dataclass(frozen=True)
class Pending:
    key: str
    request_id: RequestId
    thread: Thread
    reading: Reading


class Approvals:
    def __init__(self, link: Link, threads: Threads) -> None:
        self._link = link
        self._threads = threads
        self._pending: dict[str, Pending] = {}
        self._asked = 0

    def receive(self, request_id: RequestId, method: object, params: Json) -> str | None:
        """Takes a request from Codex. Returns the name of its shape if that is unknown."""
        if self.withdraw(request_id):
            self._decline(request_id, "two requests had the same id")
        elif not isinstance(method, str) or method not in READERS:
            self._decline(request_id, f"{method!s:.100} is not supported", METHOD_NOT_FOUND)
            return str(method)
        elif len(self._pending) >= PENDING_APPROVALS_MAX:
            self._decline(request_id, f"{PENDING_APPROVALS_MAX} others are already waiting")
        else:
            try:
                thread = self._threads.get(params["threadId"])
                self._ask(request_id, thread, READERS[method](params, thread.open_tools()))
            except (AttributeError, LookupError, TypeError, ValueError):
                self._decline(request_id, "it could not be read")
                return "malformed"
        return None

    def decline_unreadable(self, head: bytes) -> None:
        if found := _REQUEST_HEAD.match(head):
            try:
                request_id = jsonlines.parse(found[1] or found[2])
            except ValueError:
                return
            self.withdraw(request_id)
            self._decline(request_id, "it could not be read")

    def decide(self, key: str, decision: Decision) -> Pending | None:
        pending = self._pending.pop(key, None)
        if pending is None:
            return None
        request = pending.reading.request
        if decision.allow and decision.input not in (None, request.input):
            # Accepting would run the original, which is not what was allowed.
            self._link.notice("request_declined", "Codex cannot take changed input: denied.")
            decision = Decision(allow=False)
        if not decision.allow:
            pending.thread.mark_denied(request.tool_id)
            if decision.message and not decision.stop:
                self._explain(pending.thread, decision.message)
        self._link.rpc.reply(pending.request_id, pending.reading.reply(decision))
        return pending

    def withdraw(self, request_id: object) -> bool:
        found = [each for each in self._pending.values() if each.request_id == request_id]
        self._withdraw(found)
        return bool(found)

    def withdraw_all(self, thread: Thread) -> None:
        """Withdraws a thread's requests. Codex does so when a turn ends, but says so only later."""
        self._withdraw([each for each in self._pending.values() if each.thread is thread])

    def _withdraw(self, withdrawn: list[Pending]) -> None:
        for pending in withdrawn:
            del self._pending[pending.key]
            self._link.report(Withdrawn(pending.key))
            pending.thread.give_up_tool(pending.reading.request.tool_id)

    def _ask(self, request_id: RequestId, thread: Thread, reading: Reading) -> None:
        self._asked += 1
        key = f"request-{self._asked}"  # Never reused, so a late decision cannot go astray.
        self._pending[key] = Pending(key, request_id, thread, reading)
        request = reading.request.model_copy(update={"subagent": thread.subagent})
        self._link.report(Asked(key, request))

    def _decline(self, request_id: RequestId, why: str, code: int = INVALID_PARAMS) -> None:
        """Replies with an error, which unblocks every kind of request and grants nothing."""
        self._link.rpc.reply_error(request_id, code, why)
        self._link.notice("request_declined", f"A request from Codex was declined: {why}.")

    def _explain(self, thread: Thread, message: str) -> None:
        """Sends the reason for a denial as a steer, because a denial has no field for it.

        Codex reads the steer straight after the denial.
        """

        def answered(_: Json, error: str | None) -> None:
            if error:
                self._link.notice("reason_lost", f"Codex got the denial but not why: {error}")

        steer = {"threadId": thread.id, "expectedTurnId": thread.turn_id or ""}
        self._link.call("turn/steer", steer | {"input": user_input(message)}, answered)
