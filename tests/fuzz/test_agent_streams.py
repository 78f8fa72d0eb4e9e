"""Every adapter, on recordings in which the agent's lines are changed, lost, repeated or moved."""

import json
from functools import cache

import pytest

from nucleic.adapters.base import Asked, ResumeRefused, Unusable
from nucleic.adapters.registry import ADAPTERS, BUILT_IN
from nucleic.core.transcript import events as e
from nucleic.core.transcript.calls import Decision
from tests.fuzz.cases import calls_at_most, fuzz
from tests.fuzz.dice import line_of, members
from tests.fuzz.storing import check_can_be_stored
from tests.recording import fixture

CALLS_PER_LINE_MAX = 5_000
# The words with which each protocol allows a call, by the member that holds them.
ALLOWING = {
    "behavior": ["allow"],
    "decision": ["accept", "acceptForSession", "approved"],
    "action": ["accept"],
}


@cache
def recordings(adapter):
    """The plain `acp` adapter is given those of the agents that speak its protocol."""
    agents = [name for name, each in BUILT_IN.items() if adapter in (name, each.protocol)]
    return [fixture.read_rows(folder) for agent in agents for folder in fixture.folders(agent)]


class Worker:
    """Makes a recording's calls only when a worker could, and checks the adapter's promises."""

    def __init__(self, adapter, rows, *, denies):
        self.reports, self.written = [], b""
        self._adapter, self._denies = fixture.new_adapter(adapter, rows), denies
        self._is_ready = self._is_in_turn = self._is_over = False

    def play(self, steps, split):
        for step in steps:
            for chunk in split(step) if isinstance(step, bytes) else ():
                self._take(self._adapter.feed(chunk))
            if isinstance(step, dict) and self._may_call(step["call"]):
                self._is_in_turn |= step["call"] == "prompt"
                self._take(fixture.call(self._adapter, step))
        return self.reports, self.written

    def _may_call(self, call):
        if call in ("prompt", "steer"):
            can_steer = self._is_in_turn and self._adapter.capabilities.steering
            return self._is_ready and (can_steer if call == "steer" else not self._is_in_turn)
        return not (call == "decide" and self._denies)

    def _take(self, output):
        if self._is_over:
            return
        self.written += output.to_agent
        for report in output.reports:
            self.reports.append(report)
            match report:
                case e.AgentReady():
                    assert not self._is_ready, "it is ready twice"
                    self._is_ready = True
                case e.TurnStarted():
                    assert not self._is_in_turn, "a turn starts inside another"
                    self._is_in_turn = True
                case e.TurnFinished():
                    assert self._is_in_turn, "a turn ends that is not open"
                    self._is_in_turn = False
                case Unusable() | ResumeRefused():
                    self._is_over = True
                    return
        for asked in output.reports if self._denies else ():
            if isinstance(asked, Asked):
                self._take(self._adapter.decide(asked.key, Decision(allow=False)))


def changed_steps(dice, adapter, rows):
    made = (row for row in rows if "out" in row or "call" in row)
    start, *steps = (line_of(row["out"]) if "out" in row else row for row in made)
    donors = [row["out"] for row in dice.choice(recordings(adapter)) if "out" in row]

    def change(step):
        if not isinstance(step, bytes):
            return line_of(dice.choice(donors)) if step["call"] == "decide" else step
        return dice.show(dice.changed_line(step, donors))

    return [start, *dice.changed_list(steps, change)]


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_an_adapter_keeps_its_promises_whatever_the_agent_says(adapter):
    def check(dice):
        rows = dice.choice(recordings(adapter))
        steps = changed_steps(dice, adapter, rows)
        with calls_at_most(CALLS_PER_LINE_MAX * len(steps)):
            reports, written = Worker(adapter, rows, denies=False).play(steps, lambda data: [data])
        assert Worker(adapter, rows, denies=False).play(steps, dice.chunks) == (reports, written)
        assert all(isinstance(json.loads(line), dict) for line in written.splitlines())
        check_can_be_stored(map(as_event, filter(is_stored, reports)))

    fixture.play(adapter, recordings(adapter)[0])  # Schemas are built at their first use.
    fuzz(check, cases=40)


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_nothing_is_allowed_when_every_request_is_denied(adapter):
    def check(dice):
        rows = dice.choice(with_requests)
        steps = changed_steps(dice, adapter, rows)
        _, written = Worker(adapter, rows, denies=True).play(steps, lambda data: [data])
        allowing = ALLOWING | {"optionId": allowing_options(steps)}
        for message in map(json.loads, written.splitlines()):
            for place, value in members(message):
                assert not (place and value in allowing.get(place[-1], ())), message

    with_requests = [r for r in recordings(adapter) if any(x.get("call") == "decide" for x in r)]
    fuzz(check, cases=40)


def allowing_options(steps):
    """The ids of ACP's options, except those that the agent has anywhere said to reject."""
    options = []
    for step in steps:
        if isinstance(step, bytes) and b'"optionId"' in step:
            try:
                found = [value for _, value in members(json.loads(step.decode(errors="replace")))]
            except ValueError:
                continue
            options += [each for each in found if isinstance(each, dict) and "optionId" in each]
    rejecting = [o["optionId"] for o in options if str(o.get("kind")).startswith("reject")]
    return [option["optionId"] for option in options if option["optionId"] not in rejecting]


def is_stored(report):
    return isinstance(report, e.Event | Asked)


def as_event(report):
    if isinstance(report, Asked):
        return e.ApprovalRequested(id="a1", **dict(report.request))
    return report
