"""The state that a workflow's log folds to, and what the engine sees of its sessions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from nucleic.core.session.info import Session
from nucleic.core.session.spending import Excess
from nucleic.core.session.state import State
from nucleic.core.transcript.values import WatchReport
from nucleic.core.workflows.entries import (
    AttemptPlanned,
    Ended,
    Gate,
    Objection,
    Paused,
    Rested,
    ReviewPlanned,
    Started,
    Work,
)
from nucleic.core.workflows.plan import Plan, Task
from nucleic.core.workflows.watch.fold import Watch


@dataclass(frozen=True)
class Return:
    """The work as it was last sent back to the agent."""

    prompt: str | None  # None once the session has it.
    tree: str
    work_seq: int
    reason: str


@dataclass(frozen=True)
class Attempt:
    """One agent's session for one task."""

    planned: AttemptPlanned
    generation: int
    is_created: bool = False
    rounds: int = 1
    rounds_before: int = 0  # Those that no longer count towards the cap.
    openings: int = 0
    work: Work | None = None
    is_stale: bool = False  # The work has to be read again.
    lapses: int = 0
    passed: tuple[Gate, ...] = ()  # The gates that `work` has passed.
    gates_edited_in: int = 0  # The generation in which its check or reviewer last changed.
    objection: Objection | None = None
    review: ReviewPlanned | None = None
    has_reviewer: bool = False
    reviewers: tuple[str, ...] = ()
    returned: Return | None = None
    ending: Ended | None = None
    is_chosen: bool = False  # It is the best of its task's attempts, and is to land.
    halted_in: int | None = None  # The generation in which its session was killed.
    removed: tuple[str, ...] = ()

    @property
    def session(self) -> str:
        return self.planned.session

    @property
    def outcome(self) -> str | None:
        return self.ending.outcome if self.ending else None

    @property
    def spare_reviewers(self) -> list[str]:
        in_use = self.review.reviewer if self.review else None
        return [each for each in self.reviewers if each != in_use and each not in self.removed]


@dataclass(frozen=True)
class WorkflowState:
    started: Started
    plan: Plan
    boot_id: str
    file: str | None
    budget_usd: float | None
    attempts: Mapping[str, Attempt] = field(default_factory=dict)
    generation: int = 0  # How often it has been resumed.
    commands: tuple[str, ...] = ()
    paused: Paused | None = None
    rested: Rested | None = None  # This is cleared when the workflow goes on.
    watch: Watch | None = None

    @property
    def id(self) -> str:
        return self.started.id

    @property
    def is_of_file(self) -> bool:
        return self.started.of_kind == "file"

    @cached_property
    def tasks(self) -> dict[str, Task]:
        return {task.name: task for task in self.plan.tasks}

    @cached_property
    def attempts_by_task(self) -> dict[str, list[Attempt]]:
        found: dict[str, list[Attempt]] = {name: [] for name in self.tasks}
        for attempt in self.attempts.values():
            found.setdefault(attempt.planned.task, []).append(attempt)
        return found

    def current_attempts(self, task: str) -> list[Attempt]:
        return [each for each in self.attempts_by_task[task] if each.outcome != "replaced"]

    def landed_attempt(self, task: str) -> Attempt | None:
        attempts = self.attempts_by_task.get(task, ())
        return next((each for each in attempts if each.outcome == "landed"), None)

    @property
    def can_pause(self) -> bool:
        """After a reboot, the sessions of the other kinds wait for the user by themselves."""
        return self.started.of_kind in ("file", "watch")

    def is_paused(self, boot_id: str) -> bool:
        return self.can_pause and (self.paused is not None or self.boot_id != boot_id)


@dataclass(frozen=True)
class Seen:
    """What the engine needs to know about one session."""

    session: Session
    is_in_loop: bool = False
    is_ready: bool = False  # It is at rest, and its work waits to be judged.
    work_seq: int = 0
    judged_seq: int = 0
    landings: Mapping[str | None, str] = field(default_factory=dict)  # The commit on each target.
    has_landed_all: bool = False
    awaited: Mapping[str, str] = field(default_factory=dict)  # The names that it waits for, by id.
    watch: WatchReport | None = None

    @classmethod
    def of(cls, session: Session, state: State) -> Self:
        is_at_work = state.agent_active or state.has_work or state.checkpoint_due
        is_usable = session.status == "running" and session.health == "ok"
        archived, membership = state.archived, state.setup.workflow
        # `rm` also recognises work that was merged with plain git or through a pull request.
        had_work = bool(state.landings or state.changes.files_changed)
        was_merged = archived is not None and not archived.unlanded and had_work
        return cls(
            session=session,
            is_in_loop=state.loop.is_on,
            is_ready=state.awaits_verdict and is_usable and not is_at_work,
            work_seq=state.loop.work_seq,
            judged_seq=state.loop.judged_seq,
            landings={each.target: each.commit for each in state.landings},
            has_landed_all=state.landed or was_merged,
            awaited=membership.after if membership and state.awaits_dependencies else {},
            watch=state.watch,
        )

    @classmethod
    def of_placed(cls, session: Session, landed_commit: str | None) -> Self:
        """Its node runs its loop, so it is idle only once its work has passed there.

        A node's word that the work has landed counts for nothing, so git here gives that commit.
        """
        finished = session.finished_seq or 0
        return cls(
            session=session,
            is_ready=session.status == "idle" and session.health == "ok" and finished > 0,
            work_seq=finished,
            landings={session.target: landed_commit} if landed_commit else {},
            has_landed_all=bool(session.landed and landed_commit),
        )

    @property
    def is_gone(self) -> bool:
        return self.session.status == "archived" or self.session.health == "damaged"

    @property
    def is_live(self) -> bool:
        """Whether it may spend without a new prompt."""
        return self.session.busy or self.session.status == "waiting"


@dataclass(frozen=True)
class Surroundings:
    """Everything outside the log that decides a workflow's next steps."""

    sessions: Mapping[str, Seen]  # A session that does not exist is left out.
    boot_id: str
    max_running: int
    excess: Excess | None = None  # This is set if the workflow's budget is reached.
    spent_usd: Mapping[str, float] = field(default_factory=dict)  # By session, if it has a budget.


def sessions_to_watch(state: WorkflowState) -> set[str]:
    """The sessions that `Surroundings` must describe, apart from those that they wait for."""
    if state.watch is not None:
        return {state.watch.opened.session}
    attempts = (each for each in state.attempts.values() if each.session not in each.removed)
    return {id for a in attempts for id in (a.session, a.review and a.review.reviewer) if id}
