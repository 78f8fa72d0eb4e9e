"""Carries out one workflow's steps, each on a thread of its own."""

import queue
import time
from collections.abc import Set
from functools import partial

from nucleic.broker.announcements import announce_change
from nucleic.core.workflows import planning, status
from nucleic.core.workflows.entries import Entry, Rested
from nucleic.core.workflows.state import Surroundings, WorkflowState
from nucleic.core.workflows.steps import Step
from nucleic.operations.workflows.observing import Observer
from nucleic.processes.actors import start_thread
from nucleic.store.home import Home
from nucleic.workflows import performing, reporting


class Driver:
    def __init__(self, home: Home, workflow: str) -> None:
        self.id = workflow
        self.looked_at = 0.0
        self._home = home
        self._observer = Observer(home, workflow)
        self._watched: Set[str] = set()
        self._under_way: set[str] = set()
        self._ended: queue.SimpleQueue[tuple[str, bool]] = queue.SimpleQueue()
        self._failures: dict[str, int] = {}  # How often in a row each attempt's step has failed.

    @property
    def has_steps_under_way(self) -> bool:
        return bool(self._under_way)

    def concerns(self, announced: Set[str]) -> bool:
        is_named = self.id in announced or not announced.isdisjoint(self._watched)
        return is_named or not self._ended.empty()

    def advance(self) -> bool:
        """Begins the steps that are due, and returns whether the engine is still needed."""
        self.looked_at = time.monotonic()
        # This comes before the look, so that the look sees all that those steps have done.
        while not self._ended.empty():
            key, is_done = self._ended.get()
            self._under_way.remove(key)
            self._failures[key] = 0 if is_done else self._failures.get(key, 0) + 1
        while True:
            state, around = self._observer.look()
            self._watched = around.sessions.keys()
            due = planning.next_steps(state, around, self._under_way)
            if not (decisions := [each for each in due if isinstance(each, Entry)]):
                break
            self._observer.log.append(*decisions)
        for step in (each for each in due if isinstance(each, Step)):
            self._under_way.add(step.key)
            failures = self._failures.get(step.key, 0)
            start_thread("step", partial(self._perform, step, state, around, failures))
        return bool(self._under_way) or not self._rest(state, around)

    def _perform(
        self, step: Step, state: WorkflowState, around: Surroundings, failures: int
    ) -> None:
        is_done = performing.perform(self._home, step, state, around, failures)
        self._ended.put((step.key, is_done))
        announce_change(state.id)

    def _rest(self, state: WorkflowState, around: Surroundings) -> bool:
        """Tells the user once if nothing more can run, and returns whether that is so."""
        now = status.status_of(state, around)
        if now in ("running", "waiting"):
            return False
        is_complete = state.is_of_file or state.attempts.keys() <= around.sessions.keys()
        if is_complete and (state.rested is None or state.rested.status != now):
            self._observer.log.append(Rested(status=now))
            reporting.tell_user(self._home, state, around, now)
        return True
