"""Numbers a conversation's turns as `rewind`, `diff --turn` and `fork --turn` count them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from nucleic.core.text.display import one_line
from nucleic.core.transcript import events as e
from nucleic.core.transcript.records import Record

TurnsBefore = Callable[[], int | None]


class TurnCounter:
    """Follows the turn's number and its agent through events, which may start anywhere."""

    def __init__(self, turns_before: TurnsBefore = lambda: None) -> None:
        """`turns_before` counts the turns that came before the first event.

        That reads the transcript from its start, so it is asked only if a turn stores no number.
        """
        self._turns_before = turns_before
        self.number: int | None = None
        self.agent: str | None = None  # None until an event has named it.

    def starts_turn(self, event: e.Event) -> bool:
        """Takes in the next event, and returns whether it begins a turn."""
        match event:
            case e.SessionStarted():
                self.number, self.agent = 0, event.agent.name
            case e.AgentChanged():
                self.agent = event.agent.name
            case e.HistoryInherited():
                self.number = event.turn
            case e.TurnStarted(turn=int(number)):
                self.number = number
                return True
            case e.TurnStarted() | e.ExternalOpened():
                before = self._turns_before() if self.number is None else self.number
                self.number = None if before is None else before + 1
                return True
        return False


@dataclass
class Exchange:
    """A prompt, or a turn that had none, and what became of it."""

    text: str
    outcome: str
    turn: int | None = None  # None if the agent has not been given the prompt.
    starts_turn: bool = False  # A prompt that steered a turn shares that turn's number.


def exchanges(records: Iterable[Record]) -> list[Exchange]:
    """Lists them in the order that they were made. `records` must begin with the first event."""
    found: dict[int, Exchange] = {}
    counter, running = TurnCounter(lambda: 0), list[Exchange]()
    for record in records:
        is_start = counter.starts_turn(event := record.event)
        match event:
            case e.PromptQueued():
                text = event.text if event.origin == "user" else "(go on after a cut-off turn)"
                found[record.seq] = Exchange(one_line(text), "queued")
            case e.TurnStarted() | e.TurnSteered() | e.ExternalOpened():
                is_external = isinstance(event, e.ExternalOpened)
                text = "(in the agent's own interface)" if is_external else "(begun by the agent)"
                seq = getattr(event, "prompt", None) or record.seq
                given = found.setdefault(seq, Exchange(text, ""))
                given.outcome, given.turn, given.starts_turn = "running", counter.number, is_start
                running.append(given)
            case e.TurnFinished() | e.ExternalClosed():
                for each in running:
                    each.outcome = getattr(event, "outcome", "completed")
                running.clear()
            case e.PromptsCancelled():
                for seq in found.keys() & set(event.prompts):
                    found[seq].outcome = "withdrawn"
    return list(found.values())
