"""What a step works with: the workflow as it stood when the step was decided."""

from dataclasses import dataclass

from nucleic.core.session.commands import Noted
from nucleic.core.session.state import State
from nucleic.core.transcript.events import LoopAdvanced, LoopStep
from nucleic.core.workflows.attempt_steps import ending_of, resume_command
from nucleic.core.workflows.entries import Entry, Outcome, Work
from nucleic.core.workflows.plan import Task
from nucleic.core.workflows.state import Attempt, Seen, Surroundings, WorkflowState
from nucleic.core.workflows.steps import Step
from nucleic.operations.caller import Caller
from nucleic.operations.session_lock import note
from nucleic.store.home import SessionFolder
from nucleic.store.transcript.loading import load
from nucleic.store.workflows.logs import WorkflowLog


@dataclass(frozen=True)
class Context:
    caller: Caller
    step: Step
    state: WorkflowState
    around: Surroundings

    @property
    def id(self) -> str:
        """The id of the attempt's session."""
        return self.step.session_id

    @property
    def attempt(self) -> Attempt:
        return self.state.attempts[self.id]

    @property
    def task(self) -> Task:
        return self.state.tasks[self.attempt.planned.task]

    @property
    def work(self) -> Work:
        assert self.attempt.work is not None
        return self.attempt.work

    @property
    def seen(self) -> Seen | None:
        return self.around.sessions.get(self.id)

    @property
    def is_on_cluster(self) -> bool:
        """The task may have been edited or removed since its session was started."""
        if self.seen is not None:
            return self.seen.session.cluster
        return self.step.action == "start" and self.task.cluster

    @property
    def folder(self) -> SessionFolder:
        return self.caller.home.session(self.id)

    @property
    def log(self) -> WorkflowLog:
        return WorkflowLog(self.caller.home, self.state.id)

    @property
    def resume_advice(self) -> str:
        name = self.seen.session.name if self.seen else self.id
        return resume_command(self.state) if self.state.is_of_file else f"nucleic resume {name}"

    def session_now(self) -> State:
        return load(self.folder).state

    def record(self, *entries: Entry) -> None:
        self.log.append(*entries)

    def note(self, event: Noted, purpose: str) -> None:
        """The command's id comes from its purpose, so a repeated step stores it only once."""
        note(self.caller, self.folder, event, f"{self.state.id}/{purpose}")

    def announce(self, step: LoopStep) -> None:
        """Tells the session which step has begun, unless it knows."""
        loop, round_number = self.session_now().loop, self.attempt.rounds
        if (loop.step, loop.round) != (step, round_number):
            note(self.caller, self.folder, LoopAdvanced(step=step, round=round_number))

    def end(
        self,
        outcome: Outcome,
        reason: str | None = None,
        fix: str | None = None,
        commit: str | None = None,
    ) -> None:
        self.record(ending_of(self.state, self.attempt, self.seen, outcome, reason, fix, commit))
