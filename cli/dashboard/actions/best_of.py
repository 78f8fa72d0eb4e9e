"""Gives one task to several agents, and compares the sessions of a group side by side."""

from functools import partial
from typing import Any

from rich.text import Text

from nucleic.api import Client, Comparison, NucleicError, Workflow
from nucleic.cli.dashboard.actions import merges, sessions
from nucleic.cli.dashboard.actions.automation import Judging
from nucleic.cli.dashboard.actions.commands import may_control
from nucleic.cli.dashboard.actions.dialogs import Dialog, Form, words
from nucleic.cli.dashboard.actions.fields import Choice, Field
from nucleic.cli.dashboard.drawing.canvas import Canvas, Hint
from nucleic.cli.dashboard.drawing.comparison import side_by_side
from nucleic.cli.dashboard.model.rereading import Rereader, progress_of
from nucleic.cli.dashboard.model.session_list import Entry
from nucleic.cli.dashboard.model.state import DashboardState

_REREAD_S = 5.0  # Only a cost changes while no session takes a step.
_STEPS = {"left": -1, "shift+tab": -1, "right": 1, "tab": 1}
_CHANGES = {"m": merges.merge, "d": merges.remove}


def start(state: DashboardState) -> None:
    def submit() -> None:
        if prompt.typed:
            state.call_from(form, "Starting…", host.value, work, started, refused)
        else:
            form.focus = 0

    def work(client: Client) -> Workflow:
        given = {"repo": repo.typed, "name": name.typed, "budget_usd": budget.number(float, "2.50")}
        options: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
        options |= judging.options() | sessions.sandbox_option(sandbox) | sessions.attached(files)
        if approve.value != "default":
            options["approve"] = approve.value
        return client.best_of(prompt.value, agents=agents.words, **options)

    def refused(error: NucleicError) -> None:
        if error.code == "untrusted_config":
            sessions.offer_trust(state, host.value, repo.typed, form, submit)

    def started(workflow: Workflow) -> None:
        state.say(f"Started the group {workflow.name}.")
        if state.dialog is form:
            state.close(form)
            state.open_over(Comparing(state, host.value, workflow.name))

    prompt = Field("Task", hint="what each agent should do")
    agents = Field("Agents", "claude codex", "two or more; one can be named twice")
    name = Field("Name", hint="of the group; made from the task")
    budget = Field("Dollars", hint="no limit; or the budget of each session")
    files = Field("Attach", hint="paths of images or files; you can drag them in")
    repo, host = sessions.place_fields(state)
    judging, sandbox, approve = Judging(), sessions.sandbox_field(), Choice("Approve", ("default",))
    fields = [prompt, agents, repo, name, *judging.fields, sandbox, approve, budget, files]
    fields += [host] * state.board.has_several_hosts
    body = words("Each agent works on its own. Nothing lands until you merge the best.")
    form = Form("Best of several agents", fields, "start", submit, body)
    form.on_change = partial(sessions.offer_modes, approve, sandbox)
    form.on_change()
    state.open_over(form)


def compare_group(state: DashboardState, entry: Entry) -> None:
    if entry.session.group:
        state.open(Comparing(state, entry.host, entry.session.group))
    else:
        state.say(f"{entry.session.name} is in no group. Best-of, in the menu, starts one.", "dim")


class Comparing(Dialog):
    def __init__(self, state: DashboardState, host: str, group: str) -> None:
        where = f" on {host}" * state.board.has_several_hosts
        super().__init__(f"{group}{where}, the best first", is_full=True)
        self._state, self._host, self._group = state, host, group
        self._chosen: str | None = None  # The cursor stays on the best until the person moves it.
        self._reader: Rereader[list[Comparison]] = Rereader(
            state, host, self._compare, self._draw, every_s=_REREAD_S
        )

    @property
    def _ranked(self) -> list[Comparison]:
        return self._reader.answer or []

    @property
    def _index(self) -> int:
        return next((at for at, c in enumerate(self._ranked) if c.session == self._chosen), 0)

    def tick(self) -> None:
        self._reader.tick(progress_of(self._state, self._host, lambda s: s.group == self._group))
        self.error = self._reader.error
        self.busy = "Comparing…" if self._reader.answer is None and not self.error else None

    def press(self, key: str) -> None:
        if self._ranked and key in _STEPS:
            at = (self._index + _STEPS[key]) % len(self._ranked)
            self._chosen = self._ranked[at].session
            self._draw()
        elif self._ranked and key in ("enter", "l", *_CHANGES):
            self._act(key, self._ranked[self._index])
        else:
            super().press(key)

    def hints(self) -> list[Hint]:
        is_asking = self._ranked and self._ranked[self._index].status == "waiting"
        own = [("←→", "choose"), ("Enter", "answer" if is_asking else "session"), ("l", "diff")]
        if not self._state.board.snapshots[self._host].control_refusal:
            own += [("m", "merge"), ("d", "remove")]
        return [*(own if self._ranked else ()), *super().hints()]

    def _compare(self, client: Client) -> list[Comparison]:
        try:
            return client.compare(group=self._group)
        except NucleicError as error:
            if error.code != "unknown_group":
                raise
            return []  # Its last session was removed.

    def _draw(self, _: object = None) -> None:
        def body(canvas: Canvas) -> list[Text]:
            listed = self._state.board.snapshots[self._host].sessions
            return side_by_side(canvas, self._ranked, self._index, {s.id: s for s in listed})

        self.show(body)

    def _act(self, key: str, chosen: Comparison) -> None:
        state = self._state
        if (entry := state.board.find(self._host, chosen.session)) is None:
            state.say(f"Nothing was done, because {chosen.name} is gone.", "yellow")
        elif key not in _CHANGES:
            state.go_to(entry)
            if key == "l":
                state.begin_review(entry)
        elif may_control(state, self._host):
            _CHANGES[key](state, entry)
            if state.dialog and state.dialog is not self:
                state.dialog.on_close = partial(state.open, self)
