"""Performs steps, for a turn or for a subagent."""

import json
import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from nucleic.fake_clis import stdio, tools
from nucleic.fake_clis.records import Conversation, journal
from nucleic.fake_clis.script import ASKING_VERBS, Step
from nucleic.fake_clis.wire import Call, Ending, Prompt, Reply, Result, Verdict, Wire


@dataclass
class Shared:
    """What all of a process's lanes have in common."""

    wire: Wire
    conversation: Conversation
    lock: threading.Condition = field(default_factory=threading.Condition)
    stdin_closed: bool = False
    ignores_term: bool = False
    hung: bool = False


class Ended(Exception):
    def __init__(self, ending: Ending) -> None:
        self.ending = ending


class Lane:
    def __init__(self, shared: Shared, subagent: str | None) -> None:
        self.subagent = subagent
        self.interrupted = False
        self.steers: list[Prompt] = []
        self.verdicts: dict[str, Verdict | None] = {}  # By call id; None while it is awaited.
        self._shared = shared
        self._wire = shared.wire
        self._lock = shared.lock

    def perform(self, step: Step) -> None:
        """Raises Ended when the step ends the lane, and ValueError when it is badly written."""
        if step.verb in ASKING_VERBS:
            self._call([tools.call_for(each, self.subagent) for each in (step, *step.also)])
        else:
            getattr(self, f"_{step.verb.lower()}")(step.argument)

    def say(self, text: str, final: bool = False) -> None:
        reply = Reply(self.subagent, final)
        with self._lock:
            self._wire.reply_started(reply)
            self._wire.reply_delta(reply, text)
            self._wire.reply_finished(reply, text, cut_off=False)

    def _cut_short(self) -> bool:
        return self.interrupted or bool(self.steers)

    def _wait(self, condition: Callable[[], bool], seconds: float) -> None:
        with self._lock:
            self._lock.wait_for(condition, seconds)

    # Steps that ask.

    def _call(self, calls: list[Call]) -> None:
        with self._lock:
            for call in calls:
                self.verdicts[call.id] = None
                self._wire.call_started(call)
                journal("asked", **_facts(call))
                self._wire.ask(call)
        while calls:
            call, verdict = self._next_verdict(calls)
            calls.remove(call)
            result = self._carry_out(call, verdict)
            with self._lock:
                self._wire.call_finished(call, replace(result, verdict=verdict))
            if call.kind == "question" and verdict and result.status == "ok":
                self.say(f"You chose: {', '.join(verdict.answers)}")

    def _next_verdict(self, calls: list[Call]) -> tuple[Call, Verdict | None]:
        with self._lock:
            while True:
                call = next((each for each in calls if self.verdicts[each.id]), calls[0])
                if self.verdicts[call.id] or self.interrupted or self._shared.stdin_closed:
                    return call, self.verdicts.pop(call.id)
                self._lock.wait()

    def _carry_out(self, call: Call, verdict: Verdict | None) -> Result:
        if verdict is None:
            journal("withdrawn", call=call.id)
            return Result("withdrawn")
        if not verdict.allow:
            return Result("denied", verdict.message or "")
        if self.interrupted:
            return Result("interrupted")
        if call.kind in ("question", "plan"):
            return Result("ok", ", ".join(verdict.answers))
        journal("ran", **_facts(call))
        if call.kind == "write":
            return tools.write(call.path, call.text)
        return tools.run(call.command, lambda: self.interrupted)

    # The other steps, each named after its verb.

    def _say(self, text: str) -> None:
        self.say(text)

    def _say_lines(self, text: str) -> None:
        self.say(text.replace("\\n", "\n"))

    def _stream(self, argument: str) -> None:
        count, _, delay_ms = argument.partition(" ")
        numbers, delay = range(int(count)), float(delay_ms or 0) / 1000
        reply = Reply(self.subagent)
        sent: list[str] = []
        with self._lock:
            self._wire.reply_started(reply)
        for number in numbers:
            if delay:
                self._wait(self._cut_short, delay)
            if self._cut_short():
                break
            sent.append(f"w{number} ")
            self._wire.reply_delta(reply, sent[-1])  # Unlocked, or a flood would starve stdin.
        with self._lock:
            self._wire.reply_finished(reply, "".join(sent), cut_off=len(sent) < len(numbers))

    def _recall(self, _: str) -> None:
        self.say(json.dumps(self._shared.conversation.prompts[:-1]))

    def _env(self, name: str) -> None:
        self.say(os.environ.get(name.strip(), "unset"))

    def _fail(self, status: str) -> None:
        raise Ended(Ending("failed", "scripted failure", http_status=int(status)))

    def _limit(self, seconds: str) -> None:
        raise Ended(Ending("limited", resets_at=round(time.time() + float(seconds))))

    def _hold(self, path: str) -> None:
        journal("holding", path=path)
        while not (os.path.exists(path) or self._cut_short()):
            self._wait(self._cut_short, tools.POLL_SECONDS)

    def _emit(self, escaped: str) -> None:
        # unicode_escape reads bytes as Latin-1, so this round trip leaves UTF-8 as it was.
        stdio.write(escaped.encode().decode("unicode_escape").encode("latin-1") + b"\n")

    def _big(self, size: str) -> None:
        call, output = Call("run", self.subagent, command="cat big.txt"), "x" * int(size)
        with self._lock:
            self._wire.call_started(call)
            self._wire.call_finished(call, Result("ok", output, 0))

    def _stderr(self, size: str) -> None:
        stdio.write_stderr(b"e" * int(size))

    def _detach(self, pid_file: str) -> None:
        tools.detach(pid_file)
        while not (os.path.exists(pid_file) or self.interrupted):
            time.sleep(tools.POLL_SECONDS)

    def _ignore_term(self, _: str) -> None:
        self._shared.ignores_term = True

    def _hang(self, _: str) -> None:
        self._shared.hung = True
        journal("hung")
        threading.Event().wait()

    def _exit(self, code: str) -> None:
        stdio.die(f"the script exits with {code}", int(code))


def _facts(call: Call) -> dict[str, str]:
    detail = call.command or call.path or call.text
    return {"call": call.id, "kind": call.kind, "detail": detail}
