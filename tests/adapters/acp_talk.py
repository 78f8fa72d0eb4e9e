"""Plays an ACP agent's side, one message at a time."""

import json

from nucleic.adapters.base import Asked, Launch
from nucleic.adapters.registry import ADAPTERS

KINDS = ("allow_always", "reject_always", "allow_once", "reject_once")
TOUCH = {"toolCallId": "t", "kind": "execute", "title": "Run", "rawInput": {"command": "touch a"}}
MODES = {"currentModeId": "default", "availableModes": [{"id": "default"}, {"id": "plan"}]}


class Talk:
    def __init__(self, agent="acp", **launch):
        self.adapter = ADAPTERS[agent](Launch((agent,), "/w", "new", **launch))
        self.reports, self.sent = [], []
        self.take(self.adapter.start())

    def take(self, output):
        self.reports += output.reports
        self.sent += map(json.loads, output.to_agent.splitlines())
        return output

    def hear(self, **message):
        return self.take(
            self.adapter.feed(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        )

    def answer(self, result=None, **error):
        """Answers the adapter's latest call."""
        call = [each for each in self.sent if {"id", "method"} <= each.keys()][-1]
        return self.hear(id=call["id"], **({"error": error} if error else {"result": result}))

    def initialize(self, **offered):
        self.answer({"protocolVersion": 1, "agentCapabilities": offered})
        return self

    def open(self, **opened):
        self.initialize(loadSession=True).hear(method="_nucleic/gated", params={})
        self.answer({"sessionId": "s"} | opened)
        return self

    def prompt(self):
        self.take(self.adapter.prompt("go", "nonce"))
        return self

    def update(self, name, /, **update):
        update["sessionUpdate"] = name
        return self.hear(method="session/update", params={"sessionId": "s", "update": update})

    def say(self, text, **more):
        return self.update("agent_message_chunk", content={"type": "text", "text": text}, **more)

    def request(self, call=TOUCH, kinds=KINDS, request_id=7):
        options = [{"optionId": f"id-{kind}", "name": "Yes", "kind": kind} for kind in kinds]
        params = {"sessionId": "s", "toolCall": call, "options": options}
        return self.hear(id=request_id, method="session/request_permission", params=params)

    def ask(self, *args, **options):
        [asked] = [r for r in self.request(*args, **options).reports if isinstance(r, Asked)]
        return asked

    def decide(self, asked, decision):
        return self.take(self.adapter.decide(asked.key, decision))

    def all(self, kind):
        return [report for report in self.reports if isinstance(report, kind)]


def in_turn(agent="acp", **launch):
    return Talk(agent, **launch).open().prompt()
