"""The session's turn, which can span several of Codex's own.

A steer that arrives just too late opens another of Codex's turns, and so does an approved plan. The
session's turn ends when none of them is running, no call awaits its answer, and no plan awaits a
decision.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from nucleic.adapters.base import Asked, Received, Withdrawn
from nucleic.adapters.codex.endings import Ending, ending_of
from nucleic.adapters.codex.link import Link, user_input
from nucleic.adapters.codex.threads import Threads
from nucleic.core.model import Json
from nucleic.core.text.display import one_line
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.events import Message, Request, TurnFinished, TurnStarted

GO_AHEAD = "Implement the plan."
_ENDED_TURNS_REMEMBERED = 16


@dataclass
class OpenTurn:
    calls: int = 0  # How many of our calls await an answer.
    promised: str | None = None  # A turn that Codex has named, and may not have announced yet.
    compacting: bool = False
    renewing: bool = False
    interrupted: bool = False
    # Nonces of the messages that Codex has not taken up.
    unreceived: list[str] = field(default_factory=list)
    # Steers that Codex cannot take yet, each with its nonce.
    held: list[tuple[list[Json], str]] = field(default_factory=list)
    plan: str | None = None
    plan_key: str | None = None
    ending: Ending | None = None


class Turns:
    def __init__(self, link: Link, threads: Threads, planning: bool) -> None:
        self._link = link
        self._threads = threads
        self._mode = "plan" if planning else None
        self._open: OpenTurn | None = None
        self._ended: deque[object] = deque(maxlen=_ENDED_TURNS_REMEMBERED)
        self._plans = 0
        self.model_settings: Json = {}  # A change of mode has to repeat them.
        self.resets_at: str | None = None

    @property
    def is_open(self) -> bool:
        return self._open is not None

    def resumed_in(self, mode: object) -> None:
        """Notes a resumed thread's mode.

        It may still be in plan mode, which the session has left.
        """
        if mode == "plan" and self._mode is None:
            self._mode = "default"

    # What the worker asks for.

    def send(self, message: list[Json], nonce: str) -> None:
        """Sends a prompt or a steer.

        Both use `turn/start`, which steers a running turn and otherwise starts one, so it cannot
        lose a race.
        """
        turn = self._open = self._open or OpenTurn()
        turn.unreceived.append(nonce)
        self._withdraw_plan(turn)
        if turn.compacting or turn.renewing:
            turn.held.append((message, nonce))
        else:
            self._start(turn, message, nonce)

    def compact(self, nonce: str) -> None:
        turn = self._open = OpenTurn(compacting=True)

        def answered(_: Json, error: str | None) -> None:
            if error:
                turn.compacting, turn.ending = False, _failed(error)
                self._settle()
            else:
                self._link.report(Received(nonce))

        self._link.call("thread/compact/start", {"threadId": self._threads.main.id}, answered)

    def renew(self, nonce: str) -> Callable[[], None]:
        """Holds a turn open while the thread is replaced. Call the result when that is done."""
        turn = self._open = OpenTurn(renewing=True)

        def renewed() -> None:
            turn.renewing = False
            self._link.report(Received(nonce))
            self._settle()

        return renewed

    def interrupt(self) -> None:
        if turn := self._open:
            turn.interrupted = True
            self._threads.main.interrupt()
            if self._withdraw_plan(turn):
                turn.ending = TurnFinished(outcome="interrupted")
                self._settle()

    def decide_plan(self, key: str, decision: Decision) -> None:
        turn = self._open
        if turn is None or turn.plan_key != key:
            return
        turn.plan_key = None
        if decision.allow:
            self._mode = "default"
            self._start(turn, user_input(GO_AHEAD))
        elif decision.stop:
            turn.ending = TurnFinished(outcome="interrupted")
        elif decision.message:
            self._start(turn, user_input(decision.message))
        self._settle()

    # What Codex says of the main thread.

    def started(self) -> None:
        self.resets_at = None
        if self._open is None:
            self._open = OpenTurn()
            self._link.report(TurnStarted())

    def received(self, nonce: object) -> None:
        if self._open and isinstance(nonce, str) and nonce in self._open.unreceived:
            self._open.unreceived.remove(nonce)
            self._open.plan = None  # A newer message from the user supersedes the plan.
            self._link.report(Received(nonce))

    def proposed(self, plan: str) -> None:
        if self._open:
            self._open.plan = plan

    def completed(self, native: Json, commands_to_end: list[str]) -> None:
        self._ended.append(native.get("id"))
        turn = self._open
        if turn is None:
            return
        turn.ending, turn.compacting = ending_of(native, self.resets_at), False
        self._threads.main.stopping = turn.interrupted  # In case a steer opens another turn.
        if commands_to_end:
            turn.calls += 1
            self._threads.main.end_commands(commands_to_end, lambda: self._answered(turn))
        self._settle()

    def _start(self, turn: OpenTurn, message: list[Json], nonce: str | None = None) -> None:
        params: Json = {"threadId": self._threads.main.id, "input": message}
        if nonce:
            params["clientUserMessageId"] = nonce
        if self._mode:
            params["collaborationMode"] = {"mode": self._mode, "settings": self.model_settings}

        def answered(result: Json, error: str | None) -> None:
            native = result.get("turn")
            if isinstance(native, dict) and isinstance(native.get("id"), str):
                turn.promised = native["id"]
            else:
                turn.ending = _failed(error or "Codex started no turn")
            self._answered(turn)

        turn.calls += 1
        self._link.call("turn/start", params, answered)

    def _answered(self, turn: OpenTurn) -> None:
        turn.calls -= 1
        self._settle()

    def _settle(self) -> None:
        turn = self._open
        if turn is None or self._is_busy(turn):
            return
        ending = turn.ending or TurnFinished(outcome="completed")
        went_well = isinstance(ending, TurnFinished) and ending.outcome == "completed"
        if turn.held and not turn.interrupted:
            while turn.held:
                self._start(turn, *turn.held.pop(0))
        elif turn.plan and went_well and not turn.interrupted:
            self._ask_about(turn, turn.plan)
        else:
            self._finish(turn, ending)

    def _is_busy(self, turn: OpenTurn) -> bool:
        promised = turn.promised is not None and turn.promised not in self._ended
        running = promised or self._threads.main.turn_id is not None
        return bool(running or turn.calls or turn.compacting or turn.renewing or turn.plan_key)

    def _ask_about(self, turn: OpenTurn, plan: str) -> None:
        """Asks for approval of a plan. Codex ends its turn without asking, so Nucleic asks."""
        self._plans += 1
        turn.plan, turn.plan_key = None, f"plan-{self._plans}"
        summary = one_line(plan)
        request = Request(approval_kind="plan", tool="plan", summary=summary, input={}, plan=plan)
        self._link.report(Asked(turn.plan_key, request))

    def _withdraw_plan(self, turn: OpenTurn) -> bool:
        key, turn.plan_key = turn.plan_key, None
        if key:
            self._link.report(Withdrawn(key))
        return key is not None

    def _finish(self, turn: OpenTurn, ending: Ending) -> None:
        self._open, self._threads.main.stopping = None, False
        if turn.plan:
            self._link.report(Message(text=turn.plan))
        if turn.unreceived:
            self._link.notice("message_lost", "The turn ended before Codex read your last message.")
        self._threads.report_background()
        self._link.report(ending)


def _failed(reason: str) -> TurnFinished:
    return TurnFinished(outcome="failed", reason=reason)
