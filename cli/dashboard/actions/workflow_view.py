"""One workflow, live: its graph, its report and the diff of all that it has landed."""

from collections.abc import Sequence
from functools import partial

from rich.text import Text

from nucleic.api import Client, Session, Workflow
from nucleic.cli.dashboard.actions import workflow_steering as steering
from nucleic.cli.dashboard.actions.dialogs import Dialog
from nucleic.cli.dashboard.actions.fields import Field
from nucleic.cli.dashboard.actions.picker import Item, Picker
from nucleic.cli.dashboard.drawing.canvas import Canvas, Hint, styled
from nucleic.cli.dashboard.drawing.diff_rows import diff_page
from nucleic.cli.dashboard.drawing.task_graph import TaskGraph
from nucleic.cli.dashboard.drawing.viewport import Viewport
from nucleic.cli.dashboard.model.diff_lines import diff_lines
from nucleic.cli.dashboard.model.hosts import for_client
from nucleic.cli.dashboard.model.page import Page
from nucleic.cli.dashboard.model.rereading import Rereader, progress_of
from nucleic.cli.dashboard.model.session_list import Entry
from nucleic.cli.dashboard.model.state import DashboardState
from nucleic.cli.views import labels, workflows

_TABS = ("Graph", "Report", "Diff")
_TURNS = {"left": -1, "shift+tab": -1, "right": 1, "tab": 1}
_REREAD_S = 1.0
_REASON_ROWS_MAX = 2


class WorkflowView(Dialog):
    def __init__(
        self, state: DashboardState, host: str, id: str, name: str, task: str | None = None
    ) -> None:
        super().__init__(name + f" on {host}" * state.board.has_several_hosts, is_full=True)
        self._state, self._host, self._id = state, host, id
        self._tab = _TABS[0]
        self._graph = TaskGraph(task)
        self._viewports = {tab: Viewport() for tab in _TABS[1:]}
        self._reported: object = None
        self._workflow: Rereader[Workflow] = Rereader(
            state, host, lambda c: c.workflow(id), self._see, every_s=_REREAD_S
        )
        self._diff = Rereader(state, host, self._read_diff)

    def tick(self) -> None:
        self._workflow.tick(progress_of(self._state, self._host, lambda s: s.workflow == self._id))
        if self._tab == "Diff" and (workflow := self._workflow.answer):
            self._diff.tick(([task.commit for task in workflow.tasks], self._state.width))
        self.error = self._workflow.error or (self._diff.error if self._tab == "Diff" else None)

    def press(self, key: str) -> None:
        state, workflow = self._state, self._workflow.answer
        if key in _TURNS:
            self._tab = _TABS[(_TABS.index(self._tab) + _TURNS[key]) % len(_TABS)]
        elif key == "l":
            self._tab = "Diff"
        elif workflow and key in steering.KEYS:
            gone = partial(state.close, self)
            steering.press(state, self._host, workflow, key, self._workflow.expire, gone)
        elif self._tab == "Graph":
            self._press_in_graph(key)
        elif self._tab == "Diff" and key in ("]", "["):
            self._step_file(is_forward=key == "]")
        else:
            self.scroll("pagedown" if key == " " else key)

    def scroll(self, key: str) -> None:
        if self._tab == "Graph":
            self._graph.move(key)
        else:
            self._viewports[self._tab].scroll(key)

    def hints(self) -> list[Hint]:
        workflow, task = self._workflow.answer, self._graph.selected
        own: list[Hint] = [("↑↓", "scroll"), *[("] [", "file")] * (self._tab == "Diff")]
        if self._tab == "Graph":
            visit = "answer" if task and task.needs_person else "session"
            own = [
                *[("Enter", visit)] * bool(task and task.session),
                ("Space", "next"),
                ("/", "find"),
            ]
        offered = steering.hints(self._state, self._host, workflow) if workflow else []
        return [*own, ("←→", "tab"), *offered, ("Esc", "back")]

    def rows(self, canvas: Canvas, room: int) -> list[Text]:
        workflow, below = self._workflow.answer, self._status(canvas)
        above = _standing(canvas, workflow) if workflow and self._tab != "Report" else []
        height = max(1, room - 1 - len(above) - len(below))
        body, place = self._content(canvas, workflow, height) if workflow else ([], "loading…")
        tabs = Text(" ").join(
            styled(f"[{name}]", "bold cyan") if name == self._tab else styled(name, "dim")
            for name in _TABS
        )
        name = Canvas(canvas.width // 2).row(self.title, "bold")
        title = canvas.rule(Text.assemble(name, "  ", tabs), styled(place), "cyan")
        return [title, *above, *body, *[Text()] * (height - len(body)), *below][:room]

    def _content(self, canvas: Canvas, workflow: Workflow, height: int) -> tuple[list[Text], str]:
        if self._tab == "Graph":
            return self._graph.rows(canvas, height), self._graph.place
        viewport = self._viewports[self._tab]
        if self._tab == "Diff":
            if self._diff.answer is None:
                return [], "" if self._diff.error else "loading…"
            viewport.fill(self._diff.answer.rows)
        elif self._reported != (workflow, canvas.width):
            self._reported = workflow, canvas.width
            for_host = partial(for_client, self._state.clients[self._host])
            viewport.fill(canvas.rows(workflows.report(canvas, workflow, for_host=for_host)))
        return viewport.visible(height), viewport.position

    def _see(self, workflow: Workflow) -> None:
        self._graph.fill(workflow.tasks)

    def _read_diff(self, client: Client) -> Page:
        canvas, diff = Canvas(self._state.width), client.workflow_diff(self._id, binary=False)
        if not diff.files:
            return Page(canvas.text("It has landed no changes.", "dim"))
        return diff_page(canvas, diff, diff_lines(diff))

    def _step_file(self, *, is_forward: bool) -> None:
        page, viewport = self._diff.answer or Page(), self._viewports["Diff"]
        lines = zip(page.lines, page.starts, strict=True)
        starts = [start for line, start in lines if line.kind == "heading"]
        if is_forward:
            viewport.show_from(min((s for s in starts if s > viewport.top), default=viewport.top))
        else:
            viewport.show_from(max((s for s in starts if s < viewport.top), default=0))

    def _press_in_graph(self, key: str) -> None:
        if key == "enter":
            self._visit_task()
        elif key == "/" and self._workflow.answer:
            self._find(self._workflow.answer)
        elif key != " ":
            self._graph.move(key)
        elif not self._graph.select_next_of_note():
            self._state.say("No task is running, and none has failed.", "dim")

    def _find(self, workflow: Workflow) -> None:
        def go(name: str) -> None:
            self._graph.select(name)
            self._state.close(picker)

        field = Field("Task", hint="any part of its name, or its status")
        picker = Picker(f"The tasks of {self.title}", "go to it", field=field, is_full=True)
        picker.fill([Item(t.name, partial(go, t.name), t.status) for t in workflow.tasks])
        self._state.open_over(picker)

    def _visit_task(self) -> None:
        state, host, task = self._state, self._host, self._graph.selected

        def opened(session: Session) -> None:
            if state.dialog is self:
                state.go_to(Entry(host, session))

        if task is None or (id := task.session) is None:
            state.say("This task has no session yet.", "dim")
        elif entry := _asking(state, host, task.sessions) or state.board.find(host, id):
            state.go_to(entry)
        else:  # It was removed when it landed, but its conversation is kept.
            state.read(host, lambda c: c.session(id, brief=True), opened, state.complain)


def _standing(canvas: Canvas, workflow: Workflow) -> list[Text]:
    status = styled(workflow.status, f"bold {workflows.style_of(workflow.status)}".strip())
    facts = labels.joined(workflows.summary(workflow), workflow.branch)
    rows = [status + styled(f" · {facts}")]
    if rows[0].cell_len > canvas.width:
        tally, _, rest = facts.partition(" · ")
        rows = [*canvas.wrap(status + styled(f" · {tally}")), canvas.row(rest)]
    why = canvas.text(workflow.reason, "yellow") if workflow.reason else []
    return [*rows, *why[:_REASON_ROWS_MAX]]


def _asking(state: DashboardState, host: str, ids: Sequence[str]) -> Entry | None:
    """The one of those sessions, or of their children, that waits for an answer."""
    waiting = (s for s in state.board.snapshots[host].sessions if s.status == "waiting")
    own = (s for s in waiting if s.id in ids or (s.is_child and s.parent in ids))
    return next((Entry(host, session) for session in own), None)
