"""The Agent Client Protocol, version 1, by the book: totals for usage, and history on a load."""

import os

from nucleic.fake_clis import stdio
from nucleic.fake_clis.engine import Engine, begin_session
from nucleic.fake_clis.login import logged_out
from nucleic.fake_clis.records import Conversation
from nucleic.fake_clis.wire import (
    TOKENS_IN,
    TOKENS_OUT,
    Call,
    Ending,
    Json,
    Prompt,
    Reply,
    Result,
    Verdict,
    Wire,
)

VERSION = "1.0.0"
COST_USD = 0.001  # For each model call.

_AUTH_REQUIRED, _NOT_FOUND, _NO_METHOD, _INTERNAL = -32000, -32002, -32601, -32603
_MODES = ("default", "plan")
_MODELS = ("small", "large")
# The lasting ones come first, to catch a client that picks by position.
_OPTIONS = {"o1": "allow_always", "o2": "reject_always", "o3": "allow_once", "o4": "reject_once"}


class AcpWire(Wire):
    def __init__(self) -> None:
        self.engine = Engine(self, Conversation("acp"))
        self._prompt_id: object = None
        self._asked: dict[int, Call] = {}
        self._requests = 0

    def receive(self, message: Json) -> None:
        if message["jsonrpc"] != "2.0":
            raise ValueError("not JSON-RPC 2.0")
        if "method" not in message:
            self._decide(self._asked.pop(message["id"]), message)
        elif message["method"] == "session/cancel":
            self._check_session(message["params"])
            self.engine.interrupt()
        else:
            self._serve(message["id"], message["method"], message["params"])

    def _serve(self, call_id: object, method: str, params: Json) -> None:
        if method == "initialize":
            begin_session()
            can_load = os.environ.get("NUCLEIC_FAKE_RESUME") != "unsupported"
            agent = {"name": "fake-acp", "version": VERSION}
            offer = {"agentCapabilities": {"loadSession": can_load}, "agentInfo": agent}
            _send(id=call_id, result={"protocolVersion": 1} | offer)
        elif logged_out():
            _fail(call_id, _AUTH_REQUIRED, "Authentication required")
        elif method in ("session/new", "session/load"):
            self._open(call_id, params)
        elif method == "session/prompt":
            self._check_session(params)
            if self.engine.in_turn:
                raise ValueError("a prompt during a turn")
            self._prompt_id = call_id
            self.engine.submit(Prompt("".join(block["text"] for block in params["prompt"])))
        elif method == "session/set_mode" and params["modeId"] in _MODES:
            _send(id=call_id, result={})
        elif method == "session/set_config_option" and params["value"] in _MODELS:
            _send(id=call_id, result={"configOptions": _config_options(params["value"])})
        else:
            _fail(call_id, _NO_METHOD, "no such method, mode or model")

    def _open(self, call_id: object, params: Json) -> None:
        if not os.path.isabs(params["cwd"]) or params["mcpServers"] != []:
            raise ValueError("a session needs an absolute cwd and a list of servers")
        if wanted := params.get("sessionId"):
            if (found := Conversation.resume("acp", wanted)) is None:
                _fail(call_id, _NOT_FOUND, "no such session")
                return
            self.engine.conversation = found
            for prompt in found.prompts:
                self._update("user_message_chunk", content=_text(prompt))
                self._update("agent_message_chunk", content=_text("done"))
            self.model_called(None)
        modes = [{"id": mode, "name": mode} for mode in _MODES]
        result: Json = {
            "modes": {"currentModeId": "default", "availableModes": modes},
            "configOptions": _config_options(_MODELS[0]),
        }
        if wanted != self.engine.conversation.id:
            result["sessionId"] = self.engine.conversation.id
        _send(id=call_id, result=result)

    def _check_session(self, params: Json) -> None:
        if params["sessionId"] != self.engine.conversation.id:
            raise ValueError("another session's id")

    def _decide(self, call: Call, reply: Json) -> None:
        outcome = {"outcome": "cancelled"} if "error" in reply else reply["result"]["outcome"]
        kind = "cancelled" if outcome == {"outcome": "cancelled"} else _OPTIONS[outcome["optionId"]]
        if kind.endswith("_always"):
            stdio.die(f"wrong reply: {kind} would keep later calls from the client")
        self.engine.decide(call, Verdict(allow=kind == "allow_once"))

    def _update(self, name: str, /, **update: object) -> None:
        params = {"sessionId": self.engine.conversation.id}
        _send(method="session/update", params=params | {"update": {"sessionUpdate": name} | update})

    # The engine's side.

    def turn_started(self) -> None:
        """The protocol has no word for this, nor for the next."""

    def prompt_taken(self, prompt: Prompt) -> None:
        pass

    def turn_finished(self, ending: Ending, untaken: list[Prompt]) -> None:
        if ending.outcome == "limited":
            _fail(self._prompt_id, 429, "Rate limit exceeded")
        elif ending.outcome == "failed":
            code = _AUTH_REQUIRED if ending.http_status == 401 else _INTERNAL
            _fail(self._prompt_id, code, ending.message)
        else:
            calls = self.engine.conversation.model_calls
            usage = {"inputTokens": calls * TOKENS_IN, "outputTokens": calls * TOKENS_OUT}
            usage["totalTokens"] = sum(usage.values())
            stop = "end_turn" if ending.outcome == "completed" else "cancelled"
            _send(id=self._prompt_id, result={"stopReason": stop, "usage": usage})

    def reply_started(self, reply: Reply) -> None:
        """Only `messageId` tells one message from the next."""

    def reply_delta(self, reply: Reply, text: str) -> None:
        self._update("agent_message_chunk", content=_text(text), messageId=reply.id)

    def reply_finished(self, reply: Reply, text: str, cut_off: bool) -> None:
        pass

    def call_started(self, call: Call) -> None:
        self._update("tool_call", toolCallId=call.id, status="pending", **_described(call))

    def ask(self, call: Call) -> None:
        self._requests += 1
        self._asked[self._requests] = call
        params = {
            "sessionId": self.engine.conversation.id,
            "toolCall": {"toolCallId": call.id},
            "options": [{"optionId": o, "name": k, "kind": k} for o, k in _OPTIONS.items()],
        }
        _send(id=self._requests, method="session/request_permission", params=params)

    def call_finished(self, call: Call, result: Result) -> None:
        if result.status not in ("withdrawn", "interrupted"):
            self._update(
                "tool_call_update",
                toolCallId=call.id,
                status="completed" if result.status == "ok" else "failed",
                content=[{"type": "content", "content": _text(result.output)}],
                rawOutput={"exit_code": result.exit_code},
            )

    def model_called(self, subagent: str | None) -> None:
        cost = {"amount": self.engine.conversation.model_calls * COST_USD, "currency": "USD"}
        self._update("usage_update", used=TOKENS_IN, size=100_000, cost=cost)

    def background_started(self, subagent: str) -> None:
        stdio.die("BACKGROUND: ACP has no work outside a turn", 2)

    def background_finished(self, subagent: str, ending: Ending) -> None:
        pass


def _described(call: Call) -> Json:
    if call.kind == "run":
        return {"kind": "execute", "title": "Run a command", "rawInput": {"command": call.command}}
    if call.kind == "write":
        change = {"type": "diff", "path": call.path, "oldText": None, "newText": call.text}
        return {"kind": "edit", "title": f"Write {call.path}", "content": [change]}
    if call.kind == "question":
        stdio.die("ASK: ACP has no questions", 2)
    plan = {"type": "content", "content": _text(call.text)}
    return {"kind": "switch_mode", "title": "Leave plan mode", "content": [plan]}


def _config_options(model: str) -> list[Json]:
    choices = [{"value": each, "name": each} for each in _MODELS]
    about = {"id": "llm", "name": "Model", "category": "model", "type": "select"}
    return [about | {"currentValue": model, "options": choices}]


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _send(**message: object) -> None:
    stdio.send({"jsonrpc": "2.0"} | message)


def _fail(call_id: object, code: int, message: str) -> None:
    _send(id=call_id, error={"code": code, "message": message})
