"""The adapter for any ACP agent. docs/agents/acp.md describes what it can and cannot do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from nucleic.adapters import fields
from nucleic.adapters.acp import actions, history, prompts, settings
from nucleic.adapters.acp.handshake import INITIALIZE, Handshake, login_failure
from nucleic.adapters.acp.link import Failure, Link
from nucleic.adapters.acp.permissions import Permissions
from nucleic.adapters.acp.spending import Spending
from nucleic.adapters.acp.updates import Speech, Tools
from nucleic.adapters.base import Adapter, Asked, Launch, Part, Received, Unusable, Withdrawn
from nucleic.adapters.history import Access, History
from nucleic.adapters.jsonrpc import METHOD_NOT_FOUND, RequestId, is_request_id, is_response
from nucleic.core.model import Json
from nucleic.core.text.display import one_line
from nucleic.core.transcript.calls import Action, Capabilities, Decision
from nucleic.core.transcript.events import Request, TurnFinished
from nucleic.core.transcript.values import AttachmentKind

_TOO_MANY_REQUESTS = 429
_NEEDS_GATING = {"gemini-cli": "gemini", "opencode": "opencode"}  # Keyed by the name it reports.
_NOT_NEEDED = (
    *("available_commands_update", "config_option_update", "current_mode_update", "plan"),
    *("session_info_update", "user_message_chunk"),
)
_STOPS = {
    "max_tokens": "The model reached its limit of tokens.",
    "max_turn_requests": "The agent reached its limit of model calls for one turn.",
    "refusal": "The model refused to go on.",
}


@dataclass
class _Turn:
    nonce: str | None  # Until the agent shows that it has the prompt.
    is_prompting: bool = False
    is_cancelled: bool = False
    has_put_plan: bool = False
    plan_key: str | None = None  # The key of a plan request that Nucleic raised, not the agent.


class AcpAdapter(Adapter):
    protocol = "acp"
    capabilities = Capabilities(plan_mode=True, cost=True, resume=True)
    login_fix = "log in with the agent's own command"
    install_fix = "install it, or correct its command in config.toml"
    ungated: ClassVar[tuple[str, ...]] = (
        "An ACP agent chooses what to ask about: whatever its own settings allow runs unasked.",
    )
    must_ask = frozenset({"execute", "edit", "delete", "move"})

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        link = self._link = Link(self._write, self._report)
        self._handshake = Handshake(link, launch, self.login_fix, self._vet)
        self._speech = Speech(link)
        self._tools = Tools(link, self._speech, self._describe)
        reasons = self.capabilities.deny_message
        self._permissions = Permissions(link, self._tools, gives_reasons=reasons)
        self._spending = Spending(link, launch.usage_cursor)
        self._turn: _Turn | None = None
        self._is_planning = launch.plan
        self._plans = 0

    def argv(self) -> list[str]:
        return [*self.launch.program, *self.launch.args]

    def history(self, access: Access) -> History | None:
        is_offered = history.is_offered(_capabilities(access))
        return history.AcpHistory(access, self._describe) if is_offered else None

    def ask_what_it_takes(self, access: Access) -> frozenset[AttachmentKind]:
        return prompts.attachment_kinds(_capabilities(access))

    def _acceptable(self, parts: Sequence[Part]) -> list[Part]:
        self.attachment_kinds = prompts.attachment_kinds(self._handshake.offered)
        return super()._acceptable(parts)

    # Methods that a particular agent's adapter may override.

    def _vet(self, agent_name: str) -> Unusable | None:
        if (program := _NEEDS_GATING.get(agent_name.lower())) is None:
            return None
        return Unusable(
            f"This is {program} under another name, so it was not launched to ask before it acts.",
            f"make its command in config.toml a program or a link that is called {program}",
        )

    def _action(self, call: Json) -> Action:
        return actions.action_of(call, self.launch.cwd)

    def _tool_name(self, call: Json) -> str:
        return actions.tool_name(call)

    def _is_plan(self, call: Json) -> bool:
        return self._is_planning and call.get("kind") == "switch_mode"

    def _count_tokens(self, usage: Json) -> None:
        self._spending.add_tokens(usage, self._handshake.agent_name)

    # Turns.

    def _start(self) -> None:
        self._handshake.start()

    def _prompt(self, text: str, nonce: str, parts: Sequence[Part]) -> None:
        self._turn = _Turn(nonce)
        self._send(self._turn, text, parts)

    def _steer(self, text: str, nonce: str, parts: Sequence[Part]) -> None:
        self._link.warn("steer_lost", "An ACP agent cannot take a message during a turn.")

    def _send(self, turn: _Turn, text: str, parts: Sequence[Part] = ()) -> None:
        turn.is_prompting, turn.has_put_plan, self._speech.last_message = True, False, ""
        prompt = {"prompt": prompts.blocks(text, parts)}
        self._link.call_session("session/prompt", prompt, lambda *got: self._answered(turn, *got))

    def _answered(self, turn: _Turn, result: Json, failure: Failure | None) -> None:
        turn.is_prompting = False
        if failure is None:
            self._note_receipt()
        stop = "cancelled" if turn.is_cancelled else str(result.get("stopReason"))
        self._speech.end(cut_off=stop != "end_turn")
        self._count_tokens(fields.mapping(result.get("usage")))
        if stop == "cancelled":
            self._end(TurnFinished(outcome="interrupted"))
        elif failure:
            self._end(login_failure(failure, self.login_fix) or _failed(failure))
        elif stop != "end_turn":
            reason = _STOPS.get(stop, f"The agent stopped: {stop:.100}")
            self._end(TurnFinished(outcome="failed", reason=reason))
        elif self._is_planning and self._speech.last_message and not turn.has_put_plan:
            self._ask_about_plan(turn, self._speech.last_message)
        else:
            self._end(TurnFinished(outcome="completed"))

    def _end(self, ending: TurnFinished | Unusable) -> None:
        self._turn = None
        self._permissions.cancel_all()
        try:
            self._tools.give_up()
        finally:
            self._report(ending)

    def _note_receipt(self) -> None:
        if self._turn and self._turn.nonce:
            self._report(Received(self._turn.nonce))
            self._turn.nonce = None
            if self._turn.is_cancelled and self._turn.is_prompting:
                self._link.cancel()  # The first cancel may have come before the work began.

    def _interrupt(self) -> None:
        turn = self._turn
        if turn and turn.plan_key:
            self._report(Withdrawn(turn.plan_key))
            self._end(TurnFinished(outcome="interrupted"))
            return
        self._cancel()
        self._permissions.cancel_all()

    def _cancel(self) -> None:
        if self._turn and not self._turn.is_cancelled:
            self._turn.is_cancelled = True
            if self._turn.is_prompting:
                self._link.cancel()

    # Decisions.

    def _decide(self, key: str, decision: Decision) -> None:
        if self._turn and key == self._turn.plan_key:
            self._decide_plan(self._turn, decision)
        elif self._permissions.is_waiting(key):
            stops = decision.stop and not decision.allow
            if stops:
                self._cancel()  # Cancel first, or the agent would go on to its next step.
            if allowed := self._permissions.decide(key, decision):
                self._allowed(allowed)
            if stops:
                self._permissions.cancel_all()

    def _allowed(self, request: Request) -> None:
        if request.approval_kind == "plan":
            self._is_planning = False

    def _ask_about_plan(self, turn: _Turn, plan: str) -> None:
        """Asks for approval of a plan that ended the turn without the agent's asking."""
        self._plans += 1
        turn.plan_key = f"plan-{self._plans}"
        summary = one_line(plan)
        request = Request(approval_kind="plan", tool="plan", summary=summary, input={}, plan=plan)
        self._report(Asked(turn.plan_key, request))

    def _decide_plan(self, turn: _Turn, decision: Decision) -> None:
        def left(_: Json, failure: Failure | None) -> None:
            self._is_planning = failure is not None
            if failure or turn.is_cancelled:
                self._end(_failed(failure) if failure else TurnFinished(outcome="interrupted"))
            else:
                self._send(turn, "Implement the plan.")

        turn.plan_key, modes = None, self._handshake.modes
        if decision.allow and modes and (working := settings.working_mode(modes)):
            modes.choose(self._link, working, left)
        elif decision.message and not decision.stop:
            self._send(turn, decision.message)
        else:
            self._end(TurnFinished(outcome="interrupted" if decision.stop else "completed"))

    def _describe(self, call: Json) -> Request:
        try:
            action = self._action(call)
        except (AttributeError, LookupError, TypeError, ValueError):
            action = Action()
        tool, title = self._tool_name(call), fields.text(call.get("title"))
        texts = actions.texts_in(call)
        # With no input on the wire, the title and the text are all that a person can judge by.
        given = fields.mapping(call.get("rawInput")) or {"title": title, "details": texts}
        plan = "\n".join(texts) or title or "" if self._is_plan(call) else None
        return Request(
            approval_kind="tool" if plan is None else "plan",
            tool=tool,
            tool_id=call["toolCallId"],
            summary=one_line(action.command or action.url or title or tool),
            input=given,
            action=action,
            plan=plan,
        )

    # The agent's messages.

    def _translate(self, message: Json) -> str | None:
        if is_response(message):
            return None if self._link.rpc.take_response(message) else "no_method"
        method, params = str(message["method"]), fields.mapping(message.get("params"))
        if not is_request_id(message.get("id")):
            return self._notified(method, params)
        if method == "session/request_permission":
            return self._requested(message["id"], params)
        self._permissions.decline(message["id"], f"{method:.100} is not offered", METHOD_NOT_FOUND)
        return method

    def _requested(self, request_id: RequestId, params: Json) -> str | None:
        self._note_receipt()
        if not self._handshake.is_ready or (self._turn and self._turn.is_cancelled):
            self._permissions.answer(request_id, None)
            return None
        if self._turn and self._is_plan(fields.mapping(params.get("toolCall"))):
            self._turn.has_put_plan = True
        return self._permissions.receive(request_id, params)

    def _notified(self, method: str, params: Json) -> str | None:
        if method == "$/cancel_request":
            if self._permissions.withdraw(params["requestId"]):
                self._permissions.answer(params["requestId"], None)
        elif method != "session/update":
            return None if method.startswith("_") else method  # Extensions are to be ignored.
        elif params["sessionId"] == self._link.session_id:
            return self._updated(params["update"]["sessionUpdate"], params["update"])
        return None

    def _updated(self, kind: str, update: Json) -> str | None:
        if kind == "usage_update":
            self._spending.add_cost(fields.mapping(update.get("cost")))
        elif kind in _NOT_NEEDED or self._turn is None:
            pass  # Outside a turn this is the history, which `session/load` replays.
        elif kind in ("agent_message_chunk", "agent_thought_chunk"):
            self._note_receipt()
            self._speech.add(update, is_thought=kind == "agent_thought_chunk")
        elif kind in ("tool_call", "tool_call_update"):
            self._note_receipt()
            self._tools.update(update)
        else:
            return f"session/update:{kind}"
        return None

    def _unreadable(self, head: bytes) -> None:
        self._permissions.decline_unreadable(head)


def _capabilities(access: Access) -> Json:
    return fields.mapping(access.call("initialize", INITIALIZE).result.get("agentCapabilities"))


def _failed(failure: Failure) -> TurnFinished:
    is_limit = failure.code == _TOO_MANY_REQUESTS
    return TurnFinished(outcome="limited" if is_limit else "failed", reason=failure.text)
