"""Makes one turn out of what Claude Code does with a prompt.

One prompt is not one result. A steer can join the running turn or get a result of its own, Claude
begins turns by itself, and a prompt that is cancelled in its queue gets no result at all. So a
turn ends when Claude is between results and has nothing of ours left in its queue.
"""

from collections.abc import Callable

from nucleic.adapters import fields
from nucleic.adapters.base import Received, Report, Unusable
from nucleic.core.model import Json
from nucleic.core.transcript.events import BackgroundChanged, Notice, TurnFinished, TurnStarted

Ending = TurnFinished | Unusable

_BACKGROUND_TASKS_MAX = 1000


class Turns:
    def __init__(self, report: Callable[[Report], None]) -> None:
        self._report = report
        self.open = False
        self.queued: list[str] = []  # Nonces that Claude has not taken up.
        self._taken: list[str] = []  # Nonces that it has taken up since its last result.
        self._running = False  # Between an `init` and its result.
        self._has_receipts = False

    def sent(self, nonce: str) -> None:
        self.open = True
        self.queued.append(nonce)

    def began(self) -> None:
        self._running = True
        if not self.open:
            self.open = True
            self._report(TurnStarted())

    def lifecycle(self, message: Json) -> None:
        nonce, state = message["command_uuid"], message["state"]
        self._has_receipts = True
        if state == "started":
            self._take(nonce)
        elif state != "queued" and nonce in (*self.queued, *self._taken):
            if state == "completed":
                self._take(nonce)
            (self._taken if nonce in self._taken else self.queued).remove(nonce)
            if not (self._running or self.queued or self._taken):
                self.finish(_without_result(state))

    def result(self, message: Json, ending: Ending) -> None:
        answered = fields.items(message.get("user_message_uuids"))
        for nonce in list(self.queued):
            if nonce in answered or not self._has_receipts:
                self._take(nonce)
        self._running = False
        self._taken.clear()
        if isinstance(ending, Unusable) or not self.queued:
            self.finish(ending)
        elif ending.reason:
            self._report(Notice(code="api_error", text=ending.reason, level="warning"))

    def went_idle(self) -> None:
        if self._running:
            reason = "Claude Code ended the turn with no result that could be read."
            self.result({}, TurnFinished(outcome="failed", reason=reason))

    def finish(self, ending: Ending) -> None:
        if self.open or isinstance(ending, Unusable):
            self._report(ending)
        self.open = self._running = False
        self.queued, self._taken = [], []

    def _take(self, nonce: str) -> None:
        if nonce in self.queued:
            self.queued.remove(nonce)
            self._taken.append(nonce)
            self._report(Received(nonce))


def _without_result(state: object) -> TurnFinished:
    if state == "completed":
        return TurnFinished(outcome="completed")
    if state == "cancelled":
        return TurnFinished(outcome="interrupted")
    return TurnFinished(outcome="failed", reason=f"Claude Code dropped the prompt ({state}).")


class Background:
    """Counts Claude's background tasks.

    Claude may begin a turn about a task after the task has left its list, so zero is reported only
    once Claude is idle.
    """

    def __init__(self, report: Callable[[Report], None]) -> None:
        self._report = report
        self.commands: list[str] = []  # The tasks that an interrupt leaves running.
        self._tasks = 0
        self._reported = 0
        self._tells_state = False

    def changed(self, message: Json) -> None:
        tasks = [task for task in message["tasks"] if not task.get("ambient")]
        others = (task for task in tasks if task.get("task_type") != "local_agent")
        self.commands = [str(task["task_id"]) for task in others][:_BACKGROUND_TASKS_MAX]
        self._tasks = len(tasks)
        if self._tasks or not self._tells_state:
            self._publish()

    def state_changed(self, state: str) -> None:
        self._tells_state = True
        if state == "idle":
            self._publish()

    def _publish(self) -> None:
        if self._tasks != self._reported:
            self._reported = self._tasks
            self._report(BackgroundChanged(tasks=self._tasks))
