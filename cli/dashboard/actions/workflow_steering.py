"""The keys that stop, resume and remove a workflow, and that raise a budget which is shared."""

from collections.abc import Callable
from functools import partial
from typing import Any

from nucleic.api import Client, Session, Workflow
from nucleic.cli.dashboard.actions import sessions
from nucleic.cli.dashboard.actions.commands import may_control
from nucleic.cli.dashboard.actions.dialogs import Dialog, Form, words
from nucleic.cli.dashboard.actions.fields import Field
from nucleic.cli.dashboard.drawing.canvas import Hint
from nucleic.cli.dashboard.model.session_list import Entry
from nucleic.cli.dashboard.model.state import DashboardState
from nucleic.cli.dashboard.model.workflow_file import read_workflow_file
from nucleic.cli.views import labels

KEYS = ("x", "r", "d")

Then = Callable[[], None]


def hints(state: DashboardState, host: str, workflow: Workflow) -> list[Hint]:
    if state.board.snapshots[host].control_refusal:
        return []
    if workflow.status in ("running", "waiting"):
        return [("x", "stop")]
    return [*[("r", "resume")] * (workflow.status not in ("landed", "passed")), ("d", "remove")]


def press(
    state: DashboardState, host: str, workflow: Workflow, key: str, changed: Then, removed: Then
) -> None:
    if may_control(state, host):
        action = {"x": _stop, "r": _resume, "d": _remove}[key]
        action(state, host, workflow, removed if key == "d" else changed)


def raise_shared_budget(state: DashboardState, entry: Entry) -> None:
    """The budget that stopped the session is its workflow's, or that of a session above it."""

    def of_session(owner: Session) -> None:
        if state.dialog is waiting:
            sessions.ask_budget(state, entry, owner)

    def of_workflow(workflow: Workflow) -> None:
        if state.dialog is waiting:
            state.close(waiting)
            _resume(state, entry.host, workflow, lambda: None)

    # Only the advice names the owner, as in "nucleic workflow resume ID --budget-usd 9".
    before, _, after = (entry.session.fix or "").partition(" resume ")
    if not (id := after.partition(" ")[0]):
        sessions.ask_budget(state, entry)
        return
    waiting = Dialog(f"Resume {state.name_of(entry)}")
    state.open(waiting)
    read = partial(state.read_for, waiting, "Looking for its budget…", entry.host)
    if before.endswith("workflow"):
        read(lambda client: client.workflow(id), of_workflow)
    else:
        read(lambda client: client.session(id, brief=True), of_session)


def _stop(state: DashboardState, host: str, workflow: Workflow, then: Then) -> None:
    def go() -> None:
        done = partial(_report, state, dialog, then)
        state.call_from(dialog, "Stopping…", host, lambda c: c.stop_workflow(workflow.id), done)

    body = words("Its sessions are killed, and no more start. All work stays, and r resumes it.")
    dialog = Dialog(f"Stop {workflow.name}?", body, {"enter": ("stop", go)})
    state.open_over(dialog)


def _resume(state: DashboardState, host: str, workflow: Workflow, then: Then) -> None:
    def work(client: Client) -> Workflow:
        options: dict[str, Any] = {}
        if (dollars := budget.number(float, "12.50")) is not None:
            options["budget_usd"] = dollars
        if file.typed:
            found = read_workflow_file(client, file.typed)
            options |= {"text": found.text, "file": found.name}
        return client.resume_workflow(workflow.id, **options)

    def submit() -> None:
        state.call_from(dialog, "Resuming…", host, work, partial(_report, state, dialog, then))

    is_limited = workflow.status == "limited"
    usual = "a new total" if is_limited else labels.cost(workflow.budget_usd) or "no limit"
    budget = Field("Dollars", hint=f"{usual}, for the whole workflow")
    file = Field("File", hint="as it is; or the path of an edited one")
    spent = f"It has spent {labels.cost(workflow.cost_usd)}." if workflow.cost_usd else None
    said = " ".join(filter(None, (workflow.reason, None if is_limited else spent)))
    body, title = (
        words(f"{said} All that has not landed goes on.".lstrip()),
        f"Resume {workflow.name}",
    )
    dialog: Dialog = Form(title, [budget, file], "resume", submit, body)
    if workflow.kind != "file":  # It has no file, and its budgets are those of its sessions.
        dialog = Dialog(title, words("Its stopped sessions go on."), {"enter": ("resume", submit)})
    state.open_over(dialog)


def _remove(state: DashboardState, host: str, workflow: Workflow, then: Then) -> None:
    def go() -> None:
        state.call_from(dialog, "Removing…", host, lambda c: c.remove_workflow(workflow.id), done)

    def done(_: None) -> None:
        state.close(dialog)
        state.say(f"Removed {workflow.name}.")
        then()

    body = words("Its record and its report are deleted. Its branch and its sessions stay.")
    dialog = Dialog(f"Remove {workflow.name}?", body, {"enter": ("remove", go)})
    state.open_over(dialog)


def _report(state: DashboardState, dialog: Dialog, then: Then, workflow: Workflow) -> None:
    state.close(dialog)
    state.say(f"{workflow.name} is {workflow.status}.")
    then()
