"""Tracks an ACP agent's permission requests. Each gets one reply, and never an "always" option."""

import re
from dataclasses import dataclass

from nucleic.adapters import fields
from nucleic.adapters.acp.link import Link, RequestId
from nucleic.adapters.acp.updates import Tools
from nucleic.adapters.base import Asked, Withdrawn
from nucleic.core.limits import PENDING_APPROVALS_MAX
from nucleic.core.model import Json
from nucleic.core.text import jsonlines
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.events import Request

METHOD_NOT_FOUND, _INVALID_PARAMS = -32601, -32602
_MEMBER = rb'"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*,\s*'
_HEAD = re.compile(
    rb'\s*\{\s*(?:%b)*"id"\s*:\s*(\d{1,18}|"[\w-]*")\s*,\s*(?:%b)*' % ((_MEMBER,) * 2)
)


@dataclass(frozen=True)
class Pending:
    request_id: RequestId
    request: Request
    allow: str
    reject: str | None


class Permissions:
    def __init__(self, link: Link, tools: Tools, *, gives_reasons: bool) -> None:
        self._link = link
        self._tools = tools
        self._gives_reasons = gives_reasons
        self._pending: dict[str, Pending] = {}
        self._asked = 0

    def receive(self, request_id: RequestId, params: Json) -> str | None:
        """Takes a request from the agent. Returns "malformed" if it cannot be read."""
        try:
            is_own = params["sessionId"] == self._link.session_id
            request = self._tools.asked(params["toolCall"], is_own=is_own)
            allow, reject = option(params, "allow_once"), option(params, "reject_once")
            if not is_own:
                request = request.model_copy(
                    update={"subagent": fields.string(params["sessionId"])}
                )
        except (AttributeError, LookupError, TypeError, ValueError):
            self.decline(request_id, "it could not be read")
            return "malformed"
        if self.withdraw(request_id):
            self.decline(request_id, "two requests had the same id")
        elif len(self._pending) >= PENDING_APPROVALS_MAX:
            self.decline(request_id, f"{PENDING_APPROVALS_MAX} others are already waiting")
        elif allow is None:  # Asking would record an answer that could not be given.
            self._tools.mark_denied(request.tool_id)
            self.answer(request_id, reject)
            self._link.warn("request_declined", "A request had no option to allow it just once.")
        else:
            self._asked += 1
            key = f"request-{self._asked}"  # Never reused, so a late decision cannot go astray.
            self._pending[key] = Pending(request_id, request, allow, reject)
            self._link.report(Asked(key, request))
        return None

    def is_waiting(self, key: str) -> bool:
        return key in self._pending

    def decide(self, key: str, decision: Decision) -> Request | None:
        """Sends the decision to the agent, and returns the request if it was allowed."""
        pending = self._pending.pop(key)
        if decision.allow and decision.input in (None, pending.request.input):
            self.answer(pending.request_id, pending.allow)
            return pending.request
        if decision.allow:  # Accepting would run the original, which is not what was allowed.
            self._link.warn("request_declined", "This agent cannot take changed input: denied.")
        self._tools.mark_denied(pending.request.tool_id)
        reason = (decision.message or decision.hint) if self._gives_reasons else None
        self.answer(pending.request_id, None if decision.stop else pending.reject, reason)
        return None

    def answer(self, request_id: RequestId, chosen: str | None, reason: str | None = None) -> None:
        """Replies with the chosen option.

        With none the request is cancelled, which grants nothing.
        """
        selected = {"outcome": "selected", "optionId": chosen}
        result: Json = {"outcome": {"outcome": "cancelled"} if chosen is None else selected}
        self._link.reply(request_id, result | ({"_meta": {"reason": reason}} if reason else {}))

    def cancel_all(self) -> None:
        for key in list(self._pending):
            self.answer(self._pending.pop(key).request_id, None)
            self._link.report(Withdrawn(key))

    def withdraw(self, request_id: object) -> bool:
        keys = [key for key, each in self._pending.items() if each.request_id == request_id]
        for key in keys:
            del self._pending[key]
            self._link.report(Withdrawn(key))
        return bool(keys)

    def decline(self, request_id: RequestId, why: str, code: int = _INVALID_PARAMS) -> None:
        self._link.refuse(request_id, code, why)
        self._link.warn("request_declined", f"A request from the agent was declined: {why}.")

    def decline_unreadable(self, head: bytes) -> None:
        if (found := _HEAD.match(head)) and b'"method"' in found[0]:
            try:
                request_id = jsonlines.parse(found[1])
            except ValueError:
                return
            self.withdraw(request_id)
            self.decline(request_id, "it could not be read")


def option(params: Json, kind: str) -> str | None:
    """Returns the id of the option of this kind. Only the kind has a standard meaning."""
    fitting = (each for each in fields.objects(params["options"]) if each.get("kind") == kind)
    return next((fields.string(each["optionId"]) for each in fitting), None)
