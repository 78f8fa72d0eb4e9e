"""Finds, lists and waits for workflows. Only waiting needs the service."""

import contextlib
import time

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.commands import WakeEngine
from nucleic.core.workflows.entries import Started
from nucleic.core.workflows.info import Workflow
from nucleic.core.workflows.status import status_of
from nucleic.operations.caller import Caller
from nucleic.operations.submission import new_command_id, submit
from nucleic.operations.workflows.observing import Observer
from nucleic.store.home import SESSION_ID
from nucleic.store.locks import holder_of
from nucleic.store.workflows import markers
from nucleic.store.workflows.logs import WorkflowLog, all_logs
from nucleic.supervisor import control

_LOOK_S = 0.1


def workflows(caller: Caller) -> list[Workflow]:
    found = []
    for started in named_workflows(caller):
        with contextlib.suppress(NucleicError):  # It may have been removed meanwhile.
            found.append(Observer(caller.home, started.id).described())
    return found


def named_workflows(caller: Caller) -> list[Started]:
    """The newest is first. A watch, or what the flags of `run` made, is shown by its session."""
    found = []
    for log in all_logs(caller.home):
        try:
            found.append(log.started())
        except NucleicError as error:
            caller.notify(error.message)
    named = (each for each in found if each.of_kind not in ("run", "watch"))
    return sorted(named, key=lambda each: each.time, reverse=True)


def resolve(caller: Caller, reference: str) -> str:
    """Finds a workflow by its id, or else the newest one with that name."""
    log = WorkflowLog(caller.home, reference)
    if SESSION_ID.fullmatch(reference) and log.path.exists() and log.started().of_kind != "watch":
        return reference
    for started in named_workflows(caller):
        if started.plan.name == reference:
            return started.id
    raise NucleicError(
        "unknown_workflow",
        f"No workflow has the name or id {reference!r}.",
        Advice("list them with: ", NextCommand("workflow", "ls")),
    )


def workflow(caller: Caller, reference: str) -> Workflow:
    return Observer(caller.home, resolve(caller, reference)).described()


def wait(
    caller: Caller, reference: str, *, through_approvals: bool, timeout_s: float | None
) -> Workflow:
    home, observer = caller.home, Observer(caller.home, resolve(caller, reference))
    deadline = float("inf") if timeout_s is None else time.monotonic() + timeout_s
    goes_on = ("running", "waiting") if through_approvals else ("running",)
    while True:
        # With the supervisor dead, a session whose worker has also died would look interrupted.
        is_unserved = holder_of(home.supervisor_lock) is None and not observer.log.read().paused
        if is_unserved and observer.log.id in markers.awake(home):
            control.start(home, caller.env)
        if (
            status_of(*observer.look()) not in goes_on
            and (now := observer.described()).status not in goes_on
        ):
            return now
        if time.monotonic() >= deadline:
            now = observer.described()
            raise NucleicError(
                "timed_out",
                f"Stopped waiting after {timeout_s:g} s: {now.name} is {now.status}.",
                Advice(
                    "nothing was stopped; keep waiting with: ",
                    NextCommand("workflow", "wait", reference),
                ),
                Exit.TIMED_OUT,
            )
        if caller.has_left():
            raise NucleicError("closed", "The caller is no longer waiting.", "ask again")
        if observer.log.id not in markers.awake(home):  # What started it may have been killed.
            wake_engine(caller, observer.log.id)
        time.sleep(max(0.0, min(_LOOK_S, deadline - time.monotonic())))


def wake_engine(caller: Caller, workflow_id: str) -> None:
    markers.wake(caller.home, workflow_id)
    submit(caller, workflow_id, WakeEngine(), new_command_id())
