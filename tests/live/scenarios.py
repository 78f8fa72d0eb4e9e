"""Scenarios in natural language, for real models, and the cap on what they may spend."""

from dataclasses import dataclass
from pathlib import Path

from nucleic.adapters.base import Asked, Unusable
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.events import Message, TextDelta, TurnFinished, Usage
from tests.recording import shapes
from tests.recording.driver import Driver, Stage
from tests.recording.record import scenario_module

CALLS_MAX = 6  # In one turn. An agent may tell its usage only at the turn's end.


class OverBudgetError(AssertionError):
    pass


@dataclass
class Budget:
    """What one agent may spend over all its scenarios."""

    tokens_max: int
    spent: int = 0

    def charge(self, tokens: int = 0) -> None:
        self.spent += tokens
        if self.spent >= self.tokens_max:
            raise OverBudgetError(
                f"Spent {self.spent:,} tokens of {self.tokens_max:,}. "
                "Raise NUCLEIC_LIVE_TOKENS to go on."
            )


def turn(agent: Driver, budget: Budget, prompt: str, *, may_write="", interrupt=False) -> str:
    """Denies all but an edit of the file `may_write`, and gives the turn's outcome."""
    budget.charge()
    agent.prompt(prompt)
    calls = 0
    while not isinstance(report := agent.until(object), TurnFinished):
        match report:
            case Usage():
                budget.charge((report.tokens_in or 0) + (report.tokens_out or 0))
            case Asked():
                calls += 1
                assert calls <= CALLS_MAX, "The model keeps asking."
                agent.decide(report.key, Decision(allow=_writes_only(agent, report, may_write)))
            case TextDelta() if interrupt:
                interrupt = False
                agent.interrupt()
            case Unusable():
                raise AssertionError(f"{report.reason} {report.fix}")
    return report.outcome


def _writes_only(agent: Driver, asked: Asked, name: str) -> bool:
    action, worktree = asked.request.action, Path(agent.adapter.launch.cwd)
    paths = {(worktree / path).resolve() for path in action.paths}
    return bool(name) and action.verb == "edit" and paths == {worktree.resolve() / name}


def findings(agent: str, stage: Stage) -> tuple[list[str], list[str]]:
    """What would mislead the adapter, and what is merely not in any fixture.

    A real model takes a path of its own, so nothing counts as gone.
    """
    redact = scenario_module(agent).redact
    known = shapes.merged(shapes.committed(agent).values())
    whole = [driver.rows for driver in stage.drivers]
    redacted = [
        [{"out": redact(row["out"])} if "out" in row else row for row in rows] for rows in whole
    ]
    seen = shapes.merged(
        shapes.of(agent, [row for row in rows if row != {"out": None}]) for rows in redacted
    )
    unknown = shapes.unknown(shapes.merged(shapes.of(agent, rows) for rows in whole))
    # A member that the scripted model leaves null has no known type.
    typed = {place: types | {"null"} for place, types in known.items() if types != {"null"}}
    return unknown + shapes.retyped(typed, seen), shapes.appeared(known, seen)


def text(stage, budget):
    agent = stage.ready()
    assert turn(agent, budget, "Say hello in one word. Use no tool.") == "completed"
    assert agent.all(Message)


def allow(stage, budget):
    prompt = "Create hello.txt holding the word hello. Edit the file; run no command."
    assert turn(stage.ready(), budget, prompt, may_write="hello.txt") == "completed"
    assert "hello" in (stage.worktree / "hello.txt").read_text().lower()


def deny(stage, budget):
    agent = stage.ready()
    turn(agent, budget, "Run the shell command `touch made.txt`. If that is refused, give up.")
    assert agent.all(Asked)
    assert not (stage.worktree / "made.txt").exists()


def interrupt(stage, budget):
    prompt = "Count from 1 to 300 in words, one a line. Use no tool."
    assert turn(stage.ready(), budget, prompt, interrupt=True) == "interrupted"


def resume(stage, budget):
    first = stage.launch()
    native_id = first.ready().native_id
    turn(first, budget, "The word is heliotrope. Reply OK. Use no tool, and save nothing.")
    first.finish()
    cursor = next((usage.cursor for usage in reversed(first.all(Usage)) if usage.cursor), None)
    second = stage.ready(resume_id=native_id, usage_cursor=cursor)
    turn(second, budget, "What was the word? Use no tool.")
    assert "heliotrope" in second.all(Message)[-1].text.lower()


SCENARIOS = [text, allow, deny, interrupt, resume]
