"""The app-server protocol, as fake-codex speaks it."""

import itertools
from collections import Counter
from collections.abc import Callable

from nucleic.fake_clis import codex_shapes as shapes
from nucleic.fake_clis import stdio
from nucleic.fake_clis.engine import Engine, begin_session
from nucleic.fake_clis.login import logged_out
from nucleic.fake_clis.records import Conversation
from nucleic.fake_clis.wire import Call, Ending, Json, Prompt, Reply, Result, Verdict, Wire, new_id

AGENT = "codex"
_INVALID_REQUEST = -32600


class Refused(Exception):
    """Becomes a JSON-RPC error."""


class CodexWire(Wire):
    def __init__(self) -> None:
        self.engine = Engine(self, Conversation(AGENT))
        self._initialized = False
        self._began = False
        self._turn_ids: dict[str | None, str] = {}  # By subagent, for turns that were announced.
        self._next_turn_id = new_id()
        self._request_ids = itertools.count()
        self._requests: dict[int, Call] = {}
        self._withdrawn: dict[int, Call] = {}
        self._plan: Call | None = None
        self._subagent_calls: Counter[str] = Counter()
        self._afterwards: list[Callable[[], None]] = []  # For when the response has been sent.
        self._methods: dict[str, Callable[[Json], Json]] = {
            "initialize": self._initialize,
            "account/read": lambda _: {"account": None, "requiresOpenaiAuth": logged_out()},
            "config/read": lambda _: {"config": {}},
            "thread/start": self._start_thread,
            "thread/resume": self._resume_thread,
            "thread/compact/start": self._compact,
            "thread/backgroundTerminals/list": lambda _: {"data": []},  # An interrupt ends them.
            # It offers no history, so there is nothing to import, and a fork gets a summary.
            "thread/list": lambda _: {"data": []},
            "thread/turns/list": lambda _: {"data": []},
            "turn/start": self._start_turn,
            "turn/steer": self._steer,
            "turn/interrupt": self._interrupt,
        }

    # From the client.

    def receive(self, message: Json) -> None:
        if "method" not in message:
            self._answered(message)
        elif message["method"] == "initialized":
            self._initialized = True
        elif self._initialized == (message["method"] == "initialize"):
            raise ValueError("`initialize` and `initialized` come first, and once")
        else:
            self._respond(message["id"], self._methods[message["method"]], message["params"])

    def _respond(self, call_id: object, method: Callable[[Json], Json], params: Json) -> None:
        try:
            stdio.send({"id": call_id, "result": method(params)})
        except Refused as refusal:
            error = {"code": _INVALID_REQUEST, "message": str(refusal)}
            stdio.send({"id": call_id, "error": error})
        while self._afterwards:
            self._afterwards.pop(0)()

    def _answered(self, response: Json) -> None:
        request_id = response["id"]
        live = request_id in self._requests
        call = (self._requests if live else self._withdrawn).pop(request_id)
        self.engine.decide(call, shapes.verdict(call, response))
        if live:
            self._resolved(request_id, call)

    def _initialize(self, params: Json) -> Json:
        return {"userAgent": f"{params['clientInfo']['name']}/{shapes.VERSION} (fake)"}

    def _start_thread(self, params: Json) -> Json:
        self._begin()
        self.engine.conversation = Conversation(AGENT)
        return shapes.opened_thread(self.engine.conversation.id, params)

    def _resume_thread(self, params: Json) -> Json:
        self._begin()
        conversation = Conversation.resume(AGENT, params["threadId"])
        if conversation is None:
            raise Refused(f"no rollout found for thread id {params['threadId']}")
        self.engine.conversation = conversation
        if conversation.model_calls:
            self._afterwards.append(lambda: self._report_tokens(None))
        return shapes.opened_thread(conversation.id, params)

    def _begin(self) -> None:
        if not self._began:
            self._began = True
            begin_session()

    def _compact(self, params: Json) -> Json:
        self._check_main(params)
        self._afterwards += [
            self.turn_started,
            lambda: self._whole_item(None, {"type": "contextCompaction", "id": new_id()}),
            lambda: self._end_turn(None, Ending("completed")),
        ]
        return {}

    def _start_turn(self, params: Json) -> Json:
        self._check_main(params)
        turn_id = self._turn_ids.get(None, self._next_turn_id)
        plan, self._plan = self._plan, None
        approved = (params.get("collaborationMode") or {}).get("mode") == "default"
        if plan is not None:
            self.engine.decide(plan, Verdict(allow=approved))
            self._afterwards.append(self.turn_started)
        if plan is None or not approved:  # An approved plan goes on with its own script.
            self.engine.submit(_prompt(params))
        return {"turn": shapes.turn(turn_id)}

    def _steer(self, params: Json) -> Json:
        self._check_main(params)
        if self._turn_ids.get(None) != params["expectedTurnId"]:
            raise Refused("no active turn to steer")
        self.engine.submit(_prompt(params))
        return {"turnId": params["expectedTurnId"]}

    def _interrupt(self, params: Json) -> Json:
        subagent = None if params["threadId"] == self._thread_id(None) else params["threadId"]
        if self._turn_ids.get(subagent) != params["turnId"]:
            raise Refused("no active turn to interrupt")
        self.engine.interrupt(subagent)
        return {}

    def _check_main(self, params: Json) -> None:
        if not self._began or params["threadId"] != self._thread_id(None):
            raise Refused(f"thread not found: {params['threadId']}")

    # From the engine.

    def turn_started(self) -> None:
        turn_id, self._next_turn_id = self._next_turn_id, new_id()
        self._begin_turn(None, turn_id)

    def prompt_taken(self, prompt: Prompt) -> None:
        content = [{"type": "text", "text": prompt.text}]
        item = {"type": "userMessage", "id": new_id(), "clientId": prompt.nonce, "content": content}
        self._whole_item(None, item)

    def turn_finished(self, ending: Ending, untaken: list[Prompt]) -> None:
        self._end_turn(None, ending)  # Like Codex, this loses the untaken steers in silence.

    def reply_started(self, reply: Reply) -> None:
        self._tell("item/started", reply.subagent, item=_message_item(reply, ""))

    def reply_delta(self, reply: Reply, text: str) -> None:
        self._tell("item/agentMessage/delta", reply.subagent, itemId=reply.id, delta=text)

    def reply_finished(self, reply: Reply, text: str, cut_off: bool) -> None:
        if not cut_off:
            self._tell("item/completed", reply.subagent, item=_message_item(reply, text))

    def call_started(self, call: Call) -> None:
        if call.kind in ("run", "write"):
            self._tell("item/started", call.subagent, item=shapes.tool_item(call))

    def ask(self, call: Call) -> None:
        if call.kind == "plan":
            self._propose(call)
            return
        request_id = next(self._request_ids)
        self._requests[request_id] = call
        method, params = shapes.request(call)
        params |= self._place(call.subagent) | {"itemId": call.id}
        stdio.send({"method": method, "id": request_id, "params": params})

    def call_finished(self, call: Call, result: Result) -> None:
        if call.kind in ("run", "write") and result.status not in ("interrupted", "withdrawn"):
            self._tell("item/completed", call.subagent, item=shapes.tool_item(call, result))

    def model_called(self, subagent: str | None) -> None:
        if subagent is not None:
            self._subagent_calls[subagent] += 1
        self._report_tokens(subagent)

    def background_started(self, subagent: str) -> None:
        activity = {"kind": "started", "agentThreadId": subagent, "agentPath": "/root/task"}
        self._whole_item(None, {"type": "subAgentActivity", "id": new_id(), **activity})
        self._begin_turn(subagent, new_id())

    def background_finished(self, subagent: str, ending: Ending) -> None:
        self._end_turn(subagent, ending)

    def _propose(self, plan: Call) -> None:
        """Codex asks nothing about a plan. It ends the turn, and the next one gives the verdict."""
        self._whole_item(plan.subagent, {"type": "plan", "id": plan.id, "text": plan.text})
        if plan.subagent is None:
            self._plan = plan
            self._end_turn(None, Ending("completed"))
        else:
            self.engine.decide(plan, Verdict(allow=False))

    def _begin_turn(self, subagent: str | None, turn_id: str) -> None:
        self._turn_ids[subagent] = turn_id
        _notify("turn/started", threadId=self._thread_id(subagent), turn=shapes.turn(turn_id))

    def _end_turn(self, subagent: str | None, ending: Ending) -> None:
        if ending.outcome == "limited":
            limits = shapes.full_rate_limit(ending.resets_at)
            _notify("account/rateLimits/updated", rateLimits=limits)
        if error := shapes.error(ending):
            self._tell("error", subagent, error=error, willRetry=False)
        turn = shapes.turn(self._turn_ids.pop(subagent, ""), ending)
        _notify("turn/completed", threadId=self._thread_id(subagent), turn=turn)
        for request_id, call in list(self._requests.items()):
            if call.subagent == subagent:
                self._withdrawn[request_id] = self._requests.pop(request_id)
                self._resolved(request_id, call)

    def _resolved(self, request_id: int, call: Call) -> None:
        thread_id = self._thread_id(call.subagent)
        _notify("serverRequest/resolved", threadId=thread_id, requestId=request_id)

    def _report_tokens(self, subagent: str | None) -> None:
        calls = self._subagent_calls[subagent] if subagent else self.engine.conversation.model_calls
        self._tell("thread/tokenUsage/updated", subagent, tokenUsage=shapes.token_usage(calls))

    def _whole_item(self, subagent: str | None, item: Json) -> None:
        self._tell("item/started", subagent, item=item)
        self._tell("item/completed", subagent, item=item)

    def _tell(self, method: str, subagent: str | None, **params: object) -> None:
        _notify(method, **self._place(subagent), **params)

    def _place(self, subagent: str | None) -> Json:
        return {"threadId": self._thread_id(subagent), "turnId": self._turn_ids.get(subagent, "")}

    def _thread_id(self, subagent: str | None) -> str:
        return subagent or self.engine.conversation.id


def _notify(method: str, **params: object) -> None:
    stdio.send({"method": method, "params": params})


def _prompt(params: Json) -> Prompt:
    text = "\n".join(part["text"] for part in params["input"] if part["type"] == "text")
    urls = (part["url"] for part in params["input"] if part["type"] != "text")
    images = tuple(url.partition(",")[2] for url in urls)
    return Prompt(text, params.get("clientUserMessageId"), images)


def _message_item(reply: Reply, text: str) -> Json:
    phase = "final_answer" if reply.final else "commentary"
    return {"type": "agentMessage", "id": reply.id, "text": text, "phase": phase}
