"""Claude Code's requests, and the one reply that each of them gets."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from nucleic.adapters import fields
from nucleic.adapters.base import Asked, Report, Withdrawn
from nucleic.adapters.claude import tools
from nucleic.adapters.claude.own_files import OwnFiles
from nucleic.adapters.versions import is_older
from nucleic.core.limits import PENDING_APPROVALS_MAX
from nucleic.core.model import Json
from nucleic.core.text.display import one_line
from nucleic.core.transcript.calls import Action, ApprovalKind, Decision, Question
from nucleic.core.transcript.events import Notice, Request

DEFAULT_DENIAL = "The user denied this."

_KINDS: dict[str, ApprovalKind] = {tools.QUESTION_TOOL: "question", tools.PLAN_TOOL: "plan"}
_INPUT_IS_OPTIONAL_SINCE = "2.1.207"  # Before it, an allow without `updatedInput` is a denial.
_REQUEST_HEAD = re.compile(
    rb'\s*\{\s*"type":\s*"control_request",\s*"request_id":\s*"([\w-]{1,200})"'
)


@dataclass(frozen=True)
class Pending:
    request_id: str | int
    request: Request


class Approvals:
    def __init__(
        self, cwd: str, report: Callable[[Report], None], respond: Callable[[Json], None]
    ) -> None:
        self._cwd = cwd
        self._report = report
        self._respond = respond
        self.own_files = OwnFiles()
        self.version: str | None = None  # Claude Code's version, once it is known.
        self._subagents_may_be_isolated = False
        self._pending: dict[str, Pending] = {}
        # Claude words a denial and an interruption alike, so we remember which it was.
        self.denied_tools: deque[str] = deque(maxlen=PENDING_APPROVALS_MAX)

    def requested(self, message: Json) -> str | None:
        request_id, body = message.get("request_id"), fields.mapping(message.get("request"))
        if not isinstance(request_id, str | int):
            return "control_request/without_id"
        if str(request_id) in self._pending:
            return None  # A repeated request is answered only once.
        subtype = body.get("subtype")
        if subtype == "can_use_tool":
            return self.ask(request_id, body)
        if subtype == "elicitation":
            self._answer(request_id, {"action": "decline"})
            self._say_declined("an MCP server's request for input, which Nucleic cannot show")
            return None
        self._refuse(request_id, "a request of an unknown kind")
        return f"control_request/{subtype}"

    def unreadable(self, head: bytes) -> None:
        if (found := _REQUEST_HEAD.match(head)) and found[1].decode() not in self._pending:
            self._refuse(found[1].decode(), "a request that could not be read")

    def withdraw(self, key: str) -> None:
        if self._pending.pop(key, None):
            self._report(Withdrawn(key))

    def live(self, key: str) -> Request | None:
        return self._pending[key].request if key in self._pending else None

    def decide(self, key: str, decision: Decision) -> None:
        if (pending := self._pending.pop(key, None)) is None:
            return
        request = pending.request
        if decision.allow:
            given = decision.input or request.input
            self._subagents_may_be_isolated |= request.tool == "Agent" and bool(
                given.get("isolation")
            )
            self._answer(pending.request_id, _allow_reply(request, decision, self.version))
        else:
            message = decision.message or decision.hint or DEFAULT_DENIAL
            denial = {"behavior": "deny", "message": message}
            stop = {"interrupt": True} if decision.stop else {}
            self._answer(pending.request_id, denial | stop)
            self.denied_tools.append(request.tool_id or "")

    def ask(self, request_id: str | int, body: Json) -> str | None:
        if len(self._pending) >= PENDING_APPROVALS_MAX:
            self._refuse(request_id, f"a request beyond the {PENDING_APPROVALS_MAX} that wait")
            return None
        try:
            request = _request(body, self._cwd, self._action(body))
        except (AttributeError, LookupError, TypeError, ValueError):
            self._refuse(request_id, "a request that could not be read")
            return "malformed"
        self._pending[str(request_id)] = Pending(request_id, request)
        self._report(Asked(str(request_id), request))
        return None

    def _action(self, body: Json) -> Action:
        action = tools.action(body["tool_name"], body["input"], self._cwd)
        if action.verb == "shell" and body.get("agent_id") and self._subagents_may_be_isolated:
            return Action(command=action.command)  # It may run in a worktree of its own.
        return self.own_files.judged(action)

    def _answer(self, request_id: str | int, answer: Json) -> None:
        self._respond({"subtype": "success", "request_id": request_id, "response": answer})

    def _refuse(self, request_id: str | int, what: str) -> None:
        error = f"Nucleic declined {what}."
        self._respond({"subtype": "error", "request_id": request_id, "error": error})
        self._say_declined(what)

    def _say_declined(self, what: str) -> None:
        self._report(Notice(code="request_declined", text=f"Declined {what}.", level="warning"))


def _request(body: Json, cwd: str, action: Action) -> Request:
    tool, given = body["tool_name"], body["input"]
    kind = _KINDS.get(tool, "tool")
    return Request(
        approval_kind=kind,
        tool=tool,
        tool_id=fields.text(body.get("tool_use_id")),
        summary=tools.summary(tool, given, cwd),
        input=given,
        action=action,
        questions=tuple(map(_question, given["questions"])) if kind == "question" else (),
        plan=fields.text(given.get("plan")) if kind == "plan" else None,
        reason=_reason(body, given),
        subagent=fields.text(body.get("agent_id")),
    )


def _question(asked: Json) -> Question:
    choices = tuple(option["label"] for option in asked.get("options", ()))
    return Question(
        text=asked["question"], choices=choices, multiple=bool(asked.get("multiSelect"))
    )


def _reason(body: Json, given: Json) -> str | None:
    reason = fields.text(body.get("decision_reason")) or fields.text(given.get("description"))
    if given.get("dangerouslyDisableSandbox"):
        reason = f"Runs outside Claude's sandbox. {reason or ''}"
    return reason and one_line(reason, 500)


def _allow_reply(request: Request, decision: Decision, version: str | None) -> Json:
    """Builds the reply that allows a request.

    It never includes Claude's `permission_suggestions`, which would write to the user's settings.
    """
    changed = decision.input
    if decision.answers and request.questions:
        texts = (question.text for question in request.questions)
        answers = dict(zip(texts, decision.answers, strict=False))
        changed = (changed or request.input) | {"answers": answers}
    # The input is left out where the version permits, since our copy may have been altered in
    # parsing.
    if changed is None and is_older(version, _INPUT_IS_OPTIONAL_SINCE) is not False:
        changed = request.input
    return {"behavior": "allow"} | ({} if changed is None else {"updatedInput": changed})
