"""A fake's own terminal interface. Each line is a script, and no step asks."""

import sys
from typing import NoReturn

from nucleic.fake_clis import engine, stdio
from nucleic.fake_clis.records import Conversation
from nucleic.fake_clis.wire import Call, Ending, Json, Prompt, Reply, Result, Verdict, Wire


def converse(agent: str, conversation_id: str) -> NoReturn:
    engine.begin_session()
    conversation = Conversation.resume(agent, conversation_id)
    if conversation is None:
        stdio.die(f"there is no conversation {conversation_id}", 1)
    for earlier in conversation.prompts:
        _show(f"> {earlier}\n")
    turns = _Screen(conversation).engine
    _show("> ")
    for line in sys.stdin:
        if line.strip() == "/exit":
            break
        with turns.lock:
            turns.submit(Prompt(line.rstrip("\n")))
            turns.lock.wait_for(lambda: not turns.in_turn)
        _show("> ")
    sys.exit(0)


def _show(text: str) -> None:
    stdio.write(text.encode(errors="replace"))


class _Screen(Wire):
    def __init__(self, conversation: Conversation) -> None:
        self.engine = engine.Engine(self, conversation)

    def ask(self, call: Call) -> None:
        self.engine.decide(call, Verdict(allow=True, answers=call.choices[:1]))

    def reply_delta(self, reply: Reply, text: str) -> None:
        _show(text)

    def reply_finished(self, reply: Reply, text: str, cut_off: bool) -> None:
        _show("\n")

    def call_finished(self, call: Call, result: Result) -> None:
        _show(result.output)

    def turn_finished(self, ending: Ending, untaken: list[Prompt]) -> None:
        if ending.outcome != "completed":
            _show(f"{ending.outcome} {ending.message}\n")

    # These have nothing to show.

    def receive(self, message: Json) -> None: ...
    def turn_started(self) -> None: ...
    def prompt_taken(self, prompt: Prompt) -> None: ...
    def reply_started(self, reply: Reply) -> None: ...
    def call_started(self, call: Call) -> None: ...
    def model_called(self, subagent: str | None) -> None: ...
    def background_started(self, subagent: str) -> None: ...
    def background_finished(self, subagent: str, ending: Ending) -> None: ...
