"""A workflow of twelve tasks, while its engine, supervisor, broker and workers are killed."""

import json
import os
import random
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

from nucleic.api import NucleicError
from nucleic.fake_clis.claude_messages import COST_PER_CALL_USD
from nucleic.store.locks import holder_of
from tests.chaos import census
from tests.support.repositories import commit_files, git
from tests.support.waiting import until
from tests.support.workflows import start_workflow, statuses, subjects, task_of, with_scripts

KILLS = int(os.environ.get("CHAOS_KILLS") or 16)
TARGETS = {"engine": 8, "worker": 8, "supervisor": 2, "broker": 2}
SCRIPTS = Path(__file__).with_name("workflow_scripts")
MAX_RUNNING = 4
TURN_USD = 2 * COST_PER_CALL_USD
BUDGET_USD = 7 * TURN_USD  # It runs out part of the way, and the user then raises it.
ENTRIES = 110  # The log has at least this many before the last task, and the kills follow them.
STALLED_S = 120

AFTER = {
    "top": [],
    "left": ["top"],
    "right": ["top"],
    "bottom": ["left", "right"],
    "flaky": [],
    "disputed": ["top"],
    "hopeless": [],
    "doomed": ["hopeless"],
    "plain": [],
    "reviewed": ["flaky"],
    "contested": ["plain"],
    "last": ["bottom", "disputed", "reviewed", "contested"],
}
SETTINGS = {
    "disputed": {"review": "reviewer"},
    "reviewed": {"review": "reviewer"},
    "contested": {"attempts": ["claude", "claude"]},
}


@pytest.mark.long
@pytest.mark.timeout(600 + 5 * KILLS)
def test_each_task_starts_and_lands_once_and_the_budget_holds(unstarted):
    nucleic, seed = unstarted, int(os.environ.get("CHAOS_SEED") or random.randrange(10**6))
    print(f"\nSeed {seed}. Again: make chaos-workflows SEED={seed} KILLS={KILLS}")
    marks = set_up(nucleic)
    tasks = {
        name: {"prompt": name.title(), "after": after} | SETTINGS.get(name, {})
        for name, after in AFTER.items()
    }
    flow = start_workflow(nucleic, tasks, check="sh check.sh", budget_usd=BUDGET_USD)
    killer = Killer(nucleic, flow, random.Random(seed), marks)

    limited = killer.until_at_rest()
    assert limited.status == "limited", limited
    # An agent reports its cost at the end of a turn, so each running turn can pass the budget.
    assert BUDGET_USD <= limited.cost_usd + 1e-9 < BUDGET_USD + (MAX_RUNNING + 1) * TURN_USD
    nucleic.client.resume_workflow(flow.id, budget_usd=1000 * BUDGET_USD)
    flow = killer.until_at_rest()
    print(f"{killer.kills.total()} kills: {dict(killer.kills)}")

    expected = dict.fromkeys(AFTER, "landed") | {"hopeless": "failed", "doomed": "skipped"}
    assert (flow.status, statuses(flow)) == ("failed", expected), flow
    assert killer.kills.total() == KILLS
    landed = [name for name in AFTER if expected[name] == "landed"]
    order = [subject.lower() for subject in subjects(nucleic, flow)]
    assert sorted(order) == sorted(landed)
    assert all(order.index(first) < order.index(name) for name in landed for first in AFTER[name])
    assert git(nucleic.repo, "show", f"{flow.branch}:shared.txt") == "left\nright"
    assert (
        git(nucleic.repo, "show", *(f"{flow.branch}:{n}.state" for n in ("flaky", "disputed")))
        == "good\ngood"
    )

    sessions = nucleic.client.sessions(archived=True)
    attempts = [each for each in sessions if not each.read_only]
    assert Counter(each.task for each in attempts) == Counter([*landed, "hopeless", "contested"])
    assert sum(len(nucleic.events(each, "landed")) for each in sessions) == len(landed)
    for session in attempts:
        prompts = [
            row for row in nucleic.events(session, "prompt_queued") if row["origin"] == "user"
        ]
        assert len(prompts) == session.rounds, session
    rounds = {task.name: task.rounds for task in flow.tasks}
    assert (rounds["flaky"], rounds["disputed"], rounds["left"] + rounds["right"]) == (2, 2, 3)
    assert "did not pass in 3 rounds" in task_of(flow, "hopeless").reason
    assert flow.cost_usd == pytest.approx(sum(each.cost_usd or 0 for each in sessions))
    assert sorted(s.task for s in sessions if s.status != "archived") == ["contested", "hopeless"]
    until(lambda: not census.unowned_worktrees(nucleic), "each removal to finish")


def set_up(nucleic):
    (marks := nucleic.root / "marks").mkdir()
    reviews = nucleic.root / "reviews.json"
    reviews.write_text(json.dumps({"": "REPLY_OF: sh review.sh"}))
    commit_files(nucleic.repo, {file.name: file.read_text() for file in SCRIPTS.iterdir()})
    nucleic.env["MARKS"] = str(marks)
    with_scripts(nucleic, {"": "RUN: sh work.sh"})
    nucleic.configure(f"""
        max_running = {MAX_RUNNING}
        recovery = {{max_restarts = 1000000, backoff_s = 0.001}}
        [agents.reviewer]
        protocol = "claude"
        command = ["claude"]
        env = {{NUCLEIC_FAKE_SCRIPTS = "{reviews}"}}
    """)
    return marks


class Killer:
    """Spreads the kills over the whole workflow, by keeping pace with its log."""

    def __init__(self, nucleic, flow, dice, marks):
        self.kills = Counter()
        self._nucleic, self._flow, self._dice, self._marks = nucleic, flow, dice, marks
        self._log = nucleic.home / "workflows" / f"{flow.id}.ndjson"

    def until_at_rest(self):
        progress, progress_at = None, None
        while (flow := self._wait(self._dice.uniform(0, 0.3))) is None:
            entries = self._log.read_bytes().count(b"\n")
            if progress != (entries, self.kills.total()):
                progress, progress_at = (entries, self.kills.total()), time.monotonic()
            assert time.monotonic() < progress_at + STALLED_S, self._nucleic.client.workflow(
                self._flow.id
            )
            is_at_last = b'"task":"last"' in self._log.read_bytes()
            if self.kills.total() == KILLS:
                (self._marks / "calm").touch()
            elif is_at_last or self.kills.total() < KILLS * entries / ENTRIES:
                self._kill()
        return flow

    def _wait(self, timeout_s):
        """As a user's `workflow wait` does, this also replaces a supervisor that has died."""
        try:
            return self._nucleic.client.wait_for_workflow(self._flow.id, timeout_s=timeout_s)
        except NucleicError as error:
            if error.code != "timed_out":
                raise
            return None

    def _kill(self):
        [role] = self._dice.choices([*TARGETS], TARGETS.values())
        victims = [each for each in census.members(self._nucleic) if each.role == role]
        if role == "engine" and not self._is_engine_at_work():
            return  # Killing it while Python loads would test nothing.
        if victims:
            victim = self._dice.choice(sorted(victims, key=lambda each: each.pid)).identity
            victim.signal(signal.SIGKILL)
            assert victim.wait(10)
            self.kills[role] += 1

    def _is_engine_at_work(self):
        return holder_of(self._nucleic.home / "engine.lock") is not None
