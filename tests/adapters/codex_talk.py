"""Plays Codex's side to an adapter, one message at a time."""

import json

from nucleic.adapters.base import Asked, Launch, Output
from nucleic.adapters.codex.adapter import CodexAdapter

OPENED = {
    "thread": {"id": "main"},
    "model": "m",
    "approvalPolicy": "untrusted",
    "approvalsReviewer": "user",
    "sandbox": {"type": "workspaceWrite"},
}
COMMAND = {"command": "/bin/bash -lc 'touch a'", "cwd": "/w"}


def new_adapter(**fields) -> CodexAdapter:
    return CodexAdapter(Launch(program=("codex",), cwd="/w", new_id="new", repo="/r", **fields))


class Talk:
    def __init__(self, config=None, **fields):
        """Stops where Codex has been asked for the thread."""
        self.adapter = new_adapter(**fields)
        self.reports = []
        self.sent = []
        self.do("start")
        self.answer("initialize", {"userAgent": "nucleic/1.2.3 (x)"})
        self.answer("config/read", {"config": config or {}})

    @classmethod
    def ready(cls, **fields):
        talk = cls(**fields)
        talk.answer(talk.sent[-1]["method"], OPENED)
        return talk

    @classmethod
    def in_turn(cls, **fields):
        talk = cls.ready(**fields)
        talk.do("prompt", "hi", "n1")
        talk.begin("t1")
        talk.item("completed", type="userMessage", id="u", clientId="n1")
        return talk

    def do(self, method, *args) -> Output:
        output = getattr(self.adapter, method)(*args)
        self.reports += output.reports
        self.sent += map(json.loads, output.to_agent.splitlines())
        return output

    def hear(self, **message) -> Output:
        return self.do("feed", json.dumps(message).encode() + b"\n")

    def calls(self, method):
        return [message for message in self.sent if message.get("method") == method]

    def answer(self, method, result) -> Output:
        return self.hear(id=self.calls(method)[-1]["id"], result=result)

    def refuse(self, method, text) -> Output:
        return self.hear(id=self.calls(method)[-1]["id"], error={"code": -1, "message": text})

    def tell(self, method, thread="main", **params) -> Output:
        return self.hear(method=method, params={"threadId": thread, **params})

    def item(self, stage, thread="main", **item) -> Output:
        return self.tell(f"item/{stage}", thread, item=item)

    def begin(self, turn_id) -> Output:
        self.answer("turn/start", {"turn": {"id": turn_id}})
        return self.tell("turn/started", turn={"id": turn_id})

    def end(self, status="completed", turn_id="t1", thread="main", **error) -> Output:
        turn = {"id": turn_id, "status": status, "error": error or None}
        return self.tell("turn/completed", thread, turn=turn)

    def request(self, method, request_id=0, thread="main", **params) -> Output:
        return self.hear(method=method, id=request_id, params={"threadId": thread, **params})

    def ask_command(self, request_id=0, thread="main", **params) -> Asked:
        item_id = f"c{request_id}"
        self.item("started", thread, type="commandExecution", id=item_id, **COMMAND)
        params = COMMAND | {"itemId": item_id} | params
        self.request("item/commandExecution/requestApproval", request_id, thread, **params)
        return self.all(Asked)[-1]

    def all(self, kind):
        return [report for report in self.reports if isinstance(report, kind)]
