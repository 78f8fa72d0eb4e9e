"""Stops and resumes a workflow."""

import os
import time
from pathlib import Path

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.spending import Budget
from nucleic.core.workflows.entries import Paused, Resumed
from nucleic.core.workflows.info import Workflow
from nucleic.core.workflows.plan import Plan
from nucleic.core.workflows.state import WorkflowState
from nucleic.operations.caller import Caller
from nucleic.operations.sessions import steering
from nucleic.operations.sessions.environment import save_environment
from nucleic.operations.submission import DEADLINE_S, command_id_for
from nucleic.operations.usage import budgets
from nucleic.operations.workflows import files, planning, reading
from nucleic.operations.workflows.observing import Observer
from nucleic.processes.system import boot_id
from nucleic.store.config.toml_files import read_text
from nucleic.store.runtime import Runtime
from nucleic.store.shared_budgets import SharedBudgets
from nucleic.worktrees.git import Git

_LOOK_S = 0.05


def stop(caller: Caller, reference: str) -> Workflow:
    """Returns once none of its sessions can spend any more."""
    observer = Observer(caller.home, reading.resolve(caller, reference))
    state = observer.log.read()
    # The sessions of an interrupted workflow go on if they are on a cluster.
    if observer.described().status not in ("running", "waiting", "interrupted"):
        return observer.described()
    if state.is_of_file:
        observer.log.append(Paused(by="user"))
        reading.wake_engine(caller, state.id)
    # The engine kills them too, but only after a check that is under way, which can take long.
    deadline = time.monotonic() + DEADLINE_S
    while live := _live_sessions(observer):
        if time.monotonic() > deadline:
            break
        for session_id in live:
            steering.kill(caller, caller.home.session(session_id))
        time.sleep(_LOOK_S)
    return observer.described()


def _live_sessions(observer: Observer) -> list[str]:
    state, around = observer.look()
    own = [seen for seen in around.sessions.values() if seen.session.workflow == state.id]
    own = [seen for seen in own if not seen.session.cluster]  # The engine kills those.
    return [s.session.id for s in own if s.is_live and (s.is_in_loop or s.session.read_only)]


def resume(
    caller: Caller, reference: str, text: str | None, file: str | None, budget_usd: float | None
) -> Workflow:
    observer = Observer(caller.home, reading.resolve(caller, reference))
    state, command_id = observer.log.read(), command_id_for(caller, None)
    budgets.checked(budget_usd, None)
    if not state.is_of_file:
        return _resume_sessions(caller, observer, is_changed=bool(text or budget_usd))
    if command_id not in state.commands:
        plan = _plan(caller, state, text, file)
        # A budget that an earlier `resume` gave holds until the file's own is changed.
        is_same_budget = plan.budget_usd == state.plan.budget_usd
        budget_usd = budget_usd or (state.budget_usd if is_same_budget else plan.budget_usd)
        shared = SharedBudgets(caller.home.root)
        _require_budget_left(shared, state, plan, budget_usd)
        is_lost = not Runtime.of(caller.home, caller.env).environment_file(state.id).exists()
        if is_lost or caller.principal.device is None:
            save_environment(caller, state.id, caller.env)
        shared.set_for_workflow(state.id, Budget(usd=budget_usd))
        file = file if os.path.isabs(file or "") else None  # Any other only names it.
        resumed = Resumed(
            command_id=command_id, boot_id=boot_id(), plan=plan, file=file, budget_usd=budget_usd
        )
        observer.log.append(resumed)
        _tell_changes(caller, state, plan)
    reading.wake_engine(caller, state.id)
    return observer.described()


def _resume_sessions(caller: Caller, observer: Observer, *, is_changed: bool) -> Workflow:
    state, around = observer.look()
    if is_changed:
        raise NucleicError(
            "usage",
            f"{state.plan.name} has no file, and each of its sessions has its own budget.",
            Advice(NextCommand("resume", "SESSION", "--budget-usd", "N")),
            Exit.USAGE,
        )
    for seen in filter(None, map(around.sessions.get, state.attempts)):
        if not (seen.is_gone or seen.is_live):
            steering.resume(caller, caller.home.session(seen.session.id), Budget(), Budget())
    return observer.described()


def _plan(caller: Caller, state: WorkflowState, text: str | None, file: str | None) -> Plan:
    """Reads the file again, unless its text is given."""
    plan = state.plan
    if text is None and state.file is not None and os.path.isfile(state.file):
        _refuse_if_tasks_edited(caller, state, state.file)
        text = read_text(Path(state.file))
    if text is not None:
        planned = planning.plan_of(caller, text, file or state.file, state.started.repo)
        if planned.into not in (None, state.started.branch):
            cause = f"'into' cannot change, since its tasks land on {state.started.branch}"
            raise files.bad_workflow(Path(file or state.file or planning.UNNAMED_FILE), cause)
        plan = planned.plan.model_copy(update={"name": state.plan.name})
    return plan


def _refuse_if_tasks_edited(caller: Caller, state: WorkflowState, file: str) -> None:
    """Otherwise an agent could widen its own rights, by editing the file that its work lands in."""
    repo, base = state.started.repo, state.started.base_commit
    if not Path(file).is_relative_to(repo) or base is None:
        return
    git = Git(repo, caller.env)
    landed = {each.ending.commit for each in state.attempts.values() if each.ending}
    edits = git.query("rev-list", f"{base}..HEAD", "--", f":(literal){file}") or ""
    if landed & set(edits.split()):
        raise NucleicError(
            "workflow_edited_by_agent",
            f"Nothing was resumed, because one of the workflow's own tasks has edited {file}.",
            Advice(
                "read it, and then: ", NextCommand("workflow", "resume", state.id, "--file", file)
            ),
            Exit.REFUSED,
        )


def _require_budget_left(
    shared: SharedBudgets, state: WorkflowState, plan: Plan, usd: float | None
) -> None:
    excess = Budget(usd=usd).excess(shared.total(state.id), "session")
    if excess is not None and not all(state.landed_attempt(task.name) for task in plan.tasks):
        of_workflow = excess.model_copy(update={"owner": state.id, "is_of_workflow": True})
        raise NucleicError(
            "over_budget",
            f"{plan.name} was not resumed, because {excess.reason}.",
            of_workflow.raising_command(state.id),
            Exit.REFUSED,
        )


def _tell_changes(caller: Caller, state: WorkflowState, plan: Plan) -> None:
    for task in plan.tasks:
        old = state.tasks.get(task.name)
        if old is None or old.definition == task.definition:
            continue
        if state.landed_attempt(task.name):
            caller.notify(f"{task.name} has landed already, so the change to it has no effect.")
        elif state.current_attempts(task.name):
            caller.notify(f"{task.name} was edited, so it starts afresh. Its old session is kept.")
