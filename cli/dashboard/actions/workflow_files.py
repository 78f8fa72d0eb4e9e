"""Starts a workflow from a file, or has an agent draft one. Either way its plan is shown first."""

import os
from collections.abc import Sequence
from functools import partial

from rich.text import Text

from nucleic.api import Client, NucleicError, Workflow, WorkflowDraft, WorkflowPlan
from nucleic.cli.dashboard.actions.dialogs import Dialog, Form, Offer, words
from nucleic.cli.dashboard.actions.fields import Field
from nucleic.cli.dashboard.actions.sessions import offer_trust, place_fields
from nucleic.cli.dashboard.actions.workflow_view import WorkflowView
from nucleic.cli.dashboard.drawing.canvas import Canvas, styled
from nucleic.cli.dashboard.model.state import DashboardState
from nucleic.cli.dashboard.model.workflow_file import (
    WorkflowFile,
    free_path,
    read_workflow_file,
    save_new,
)
from nucleic.cli.editor import open_in_editor
from nucleic.cli.views import labels, workflows
from nucleic.core.text.display import revealed

_USUAL_NAME = "workflow.toml"


def start(state: DashboardState) -> None:
    def submit() -> None:
        if file.typed is None:
            form.focus = 0
        else:
            Starting(state, host.value, repo.typed, file.typed, form).begin()

    file = Field("File", hint="the path of a workflow file; you can drag it in")
    repo, host = place_fields(state)
    fields = [file, repo, *[host] * state.board.has_several_hosts]
    form = Form("Start a workflow", fields, "check it", submit)
    state.open_over(form)


def draft(state: DashboardState) -> None:
    def submit() -> None:
        if goal.typed and file.typed:
            state.call_from(form, "Drafting, which may take minutes…", host.value, work, done)
        else:
            form.focus = fields.index(file if goal.typed else goal)

    def work(client: Client) -> tuple[str, WorkflowDraft]:
        path = free_path(file.value.strip())
        written = client.draft_workflow(goal.value, agent=agent.typed, repo=repo.typed)
        save_new(path, written.text)
        return str(path), written

    def done(result: tuple[str, WorkflowDraft]) -> None:
        path, written = result
        state.say(labels.joined(f"The draft is in {path}", labels.cost(written.cost_usd)))
        if state.dialog is form:
            state.close(form)
            Starting(state, host.value, repo.typed, path, None, written.warnings).begin()

    goal = Field("Goal", hint="what the whole workflow should achieve")
    agent = Field("Agent", hint="your default; or claude, codex, …")
    file = Field("Save as", os.path.join(state.folder or "", _USUAL_NAME))
    repo, host = place_fields(state)
    fields = [goal, repo, agent, file, *[host] * state.board.has_several_hosts]
    body = words("An agent reads the repository and proposes tasks. Nothing starts until you say.")
    form = Form("Draft a workflow", fields, "draft", submit, body)
    state.open_over(form)


class Starting:
    """Shows the plan and the file. What starts is the text that was shown, whatever is on disk."""

    def __init__(
        self,
        state: DashboardState,
        host: str,
        repo: str | None,
        typed_path: str,
        form: Form | None,
        warnings: Sequence[str] = (),
    ) -> None:
        self._state, self._host, self._repo = state, host, repo
        self._typed_path, self._form, self._warnings = typed_path, form, warnings
        self._file: WorkflowFile | None = None
        self._dialog = Dialog(f"Start {os.path.basename(typed_path)}?", is_full=True)

    def begin(self) -> None:
        self._state.open_over(self._dialog)
        self._check()

    def _check(self) -> None:
        self._dialog.show(
            lambda _: (), {"e": ("edit", self._edit), "r": ("check again", self._check)}
        )
        self._state.read_for(self._dialog, "Checking…", self._host, self._plan, self._show_plan)

    def _plan(self, client: Client) -> tuple[WorkflowFile, WorkflowPlan]:
        file = self._file = read_workflow_file(client, self._typed_path)
        return file, client.check_workflow(file.text, file=file.name, repo=self._repo)

    def _show_plan(self, checked: tuple[WorkflowFile, WorkflowPlan]) -> None:
        def body(canvas: Canvas) -> list[Text]:
            own = (each for each in self._warnings if each not in plan.warnings)
            rows = [row for each in (*own, *plan.warnings) for row in canvas.text(each, "yellow")]
            rows += canvas.rows(workflows.plan(canvas, plan))
            rows += [Text(), canvas.rule(styled(file.path.name, "bold"), Text())]
            return rows + canvas.text(revealed(file.text.rstrip()))

        file, plan = checked
        offers: dict[str, Offer] = {"enter": ("start", partial(self._start, file))}
        self._dialog.show(body, offers | dict(self._dialog.offers))

    def _edit(self) -> None:
        def edit(path: str) -> None:
            try:
                open_in_editor(os.path.dirname(path), [path])
            except NucleicError as error:
                self._state.complain(error)

        if self._file:
            self._state.shell.lend_terminal(partial(edit, os.path.realpath(self._file.path)))
        self._check()

    def _start(self, file: WorkflowFile) -> None:
        def work(client: Client) -> Workflow:
            return client.start_workflow(file.text, file=file.name, repo=self._repo)

        def refused(error: NucleicError) -> None:
            if error.code == "untrusted_config":
                offer_trust(state, self._host, self._repo, dialog, partial(self._start, file))

        def started(workflow: Workflow) -> None:
            state.say(f"Started {workflow.name}. Its tasks land on {workflow.branch}.")
            if state.dialog is dialog:
                state.close(dialog)
                if self._form:
                    state.close(self._form)
                state.open_over(WorkflowView(state, self._host, workflow.id, workflow.name))

        state, dialog = self._state, self._dialog
        state.call_from(dialog, "Starting…", self._host, work, started, refused)
