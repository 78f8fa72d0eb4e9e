"""Runs scripted turns for any protocol. A `Wire` drives it, and is called back by it."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import NoReturn

from nucleic.fake_clis import script, stdio, tools
from nucleic.fake_clis.lane import Ended, Lane, Shared
from nucleic.fake_clis.login import logged_out
from nucleic.fake_clis.records import Conversation, journal
from nucleic.fake_clis.script import Step
from nucleic.fake_clis.wire import Call, Ending, Prompt, Verdict, Wire, new_id


def begin_session() -> None:
    """For a wire to call once it knows that this process is no mere login probe."""
    journal("started", argv=sys.argv[1:])
    if os.environ.get("NUCLEIC_FAKE_CRASH_AT_START") == "1":
        stdio.die("crashing at start, as NUCLEIC_FAKE_CRASH_AT_START asks", 1)


class Engine:
    def __init__(self, wire: Wire, conversation: Conversation) -> None:
        self._shared = Shared(wire, conversation)
        self._wire = wire
        self.lock = self._shared.lock
        self._turn: Lane | None = None
        self._background: dict[str, Lane] = {}

    @property
    def conversation(self) -> Conversation:
        return self._shared.conversation

    @conversation.setter
    def conversation(self, conversation: Conversation) -> None:
        self._shared.conversation = conversation

    @property
    def in_turn(self) -> bool:
        return self._turn is not None

    def serve(self) -> NoReturn:
        """Hands each line of stdin to the wire. At its end, finishes the work and exits."""
        signal.signal(signal.SIGTERM, self._terminate)
        for line in sys.stdin.buffer:
            self._receive(line)
        with self.lock:
            self._shared.stdin_closed = True
            self.lock.notify_all()
            self.lock.wait_for(lambda: not self._lanes())
        os._exit(0)

    # For the wire, which holds the lock whenever it is called.

    def submit(self, prompt: Prompt) -> None:
        """Opens a turn, or steers the open one: its script then replaces the rest."""
        journal(
            "prompt",
            text=prompt.text,
            attachments=prompt.attachments,
            steer=self.in_turn,
            conversation=self.conversation.id,
        )
        if self._turn is None:
            self._open_turn([prompt], [])
        else:
            self._turn.steers.append(prompt)
            self.lock.notify_all()

    def start_own_turn(self, steps: str = "") -> None:
        """Opens a turn that no prompt asked for, unless one is open."""
        if self._turn is None:
            self._open_turn([], script.parse(steps))

    def decide(self, call: Call, verdict: Verdict) -> None:
        """A verdict that comes too late is journalled, and changes nothing."""
        journal("decision", call=call.id, **vars(verdict))
        for lane in self._lanes():
            if call.id in lane.verdicts and lane.verdicts[call.id] is None:
                lane.verdicts[call.id] = verdict
                lane.interrupted |= verdict.stop
        self.lock.notify_all()

    def interrupt(self, subagent: str | None = None) -> bool:
        """Ends the turn, or that subagent. False if there is no such thing."""
        lane = self._turn if subagent is None else self._background.get(subagent)
        if lane is not None:
            lane.interrupted = True
            self.lock.notify_all()
        return lane is not None

    def _lanes(self) -> list[Lane]:
        return [*([self._turn] if self._turn else []), *self._background.values()]

    def _receive(self, line: bytes) -> None:
        if self._shared.hung:
            threading.Event().wait()
        try:
            with self.lock:
                self._wire.receive(json.loads(line))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            stdio.die(f"wrong message ({error!r}): {line[:500]!r}")

    def _terminate(self, *_: object) -> None:
        if not self._shared.ignores_term:
            tools.kill_running()
            os._exit(128 + signal.SIGTERM)

    def _open_turn(self, prompts: list[Prompt], steps: list[Step]) -> None:
        lane = self._turn = Lane(self._shared, None)
        lane.steers += prompts
        _spawn(lambda: self._run_turn(lane, steps))

    def _run_turn(self, lane: Lane, steps: list[Step]) -> None:
        later: dict[str, list[Step]] = {}
        with self.lock:
            self._wire.turn_started()
        while True:
            ending = self._run(lane, steps, later)
            with self.lock:
                if ending.outcome == "completed" and lane.steers:
                    continue  # A steer came in with the last reply.
                self._turn = None
                self._wire.turn_finished(ending, lane.steers)
                self.lock.notify_all()
                break
        for subagent, own_steps in later.items():
            self._run_subagent(subagent, own_steps)

    def _run_subagent(self, subagent: str, steps: list[Step]) -> None:
        ending = self._run(self._background[subagent], steps, {})
        with self.lock:
            del self._background[subagent]
            self._wire.background_finished(subagent, ending)
            self.lock.notify_all()

    def _run(self, lane: Lane, steps: list[Step], later: dict[str, list[Step]]) -> Ending:
        try:
            while True:
                steps = self._steered(lane, steps)
                if lane.interrupted:
                    return Ending("interrupted")
                if logged_out():
                    return Ending("failed", "not logged in", http_status=401)
                if not steps or steps[0].verb in ("REPLY", "REPLY_OF"):
                    lane.say(_reply(steps[0]) if steps else "done", final=True)
                    self._spend(lane)
                    return Ending("completed")
                step = steps.pop(0)
                if step.verb == "BACKGROUND":
                    self._defer(script.inner(step), later)
                else:
                    lane.perform(step)
                self._spend(lane)
        except Ended as ended:
            return ended.ending
        except ValueError as error:
            return Ending("failed", f"bad script: {error}", http_status=400)

    def _steered(self, lane: Lane, steps: list[Step]) -> list[Step]:
        with self.lock:
            while lane.steers and not lane.interrupted:
                prompt = lane.steers.pop(0)
                self.conversation.add_prompt(prompt.text)
                self._wire.prompt_taken(prompt)
                steps = script.steps_for(prompt.text)
        return steps

    def _defer(self, step: Step, later: dict[str, list[Step]]) -> None:
        with self.lock:
            if not later:
                subagent = new_id()
                later[subagent] = []
                self._background[subagent] = Lane(self._shared, subagent)
                self._wire.background_started(subagent)
        next(iter(later.values())).append(step)

    def _spend(self, lane: Lane) -> None:
        with self.lock:
            if lane.subagent is None:
                self.conversation.add_model_call()
            self._wire.model_called(lane.subagent)


def _reply(step: Step) -> str:
    return step.argument if step.verb == "REPLY" else subprocess.getoutput(step.argument)


def _spawn(work: Callable[[], None]) -> None:
    def guarded() -> None:
        try:
            work()
        except Exception as error:  # A turn that dies in silence would hang its test.
            stdio.die(f"internal error: {error!r}", 70)

    threading.Thread(target=guarded, daemon=True).start()
