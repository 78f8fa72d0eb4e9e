"""Draws the tasks of a workflow as a graph, with a cursor on one of them."""

from collections.abc import Sequence

from rich.text import Text

from nucleic.api import WorkflowTask
from nucleic.cli.dashboard.drawing.canvas import Canvas, from_painted, styled
from nucleic.cli.dashboard.drawing.viewport import Viewport
from nucleic.cli.dashboard.model.lanes import NODE, GraphRow, graph_rows
from nucleic.cli.views import labels
from nucleic.cli.views.table import Column, table
from nucleic.cli.views.workflows import task_activity

_LOOKS = {
    "pending": ("○", "dim"),
    "running": ("●", "cyan"),
    "landed": ("✓", "green"),
    "failed": ("✗", "red"),
    "skipped": ("⊘", "dim"),
}
_NEEDS_PERSON = ("!", "bold yellow")
_COLUMNS_PER_LANE = 8  # A lane takes two, so the lines get at most a quarter of the width.
_PANEL_ROWS = 4
_PANEL_FROM = 10  # Rows. With fewer, the graph gets them all.
_FAR = 10**9


class TaskGraph:
    def __init__(self, selected: str | None = None) -> None:
        self._tasks: dict[str, WorkflowTask] = {}
        self._name = selected
        self._rows: list[GraphRow] = []
        self._order: list[str] = []
        self._cells: dict[str | None, str] = {}  # The titles are under None.
        self._laid_out_for: object = None
        self._drawn_width: int | None = None
        self._viewport = Viewport()

    @property
    def selected(self) -> WorkflowTask | None:
        return self._tasks.get(self._name or "")

    @property
    def place(self) -> str:
        if self._name not in self._order:
            return ""
        return f"{self._order.index(self._name) + 1} of {len(self._order):,}"

    def fill(self, tasks: Sequence[WorkflowTask]) -> None:
        self._tasks, self._drawn_width = {task.name: task for task in tasks}, None
        if self.selected is None and tasks:
            self._name = min(tasks, key=_urgency).name

    def select(self, name: str) -> None:
        self._name = name

    def move(self, key: str) -> None:
        page = max(1, self._viewport.height - 1)
        steps = {"up": -1, "k": -1, "down": 1, "j": 1, "pageup": -page, "pagedown": page}
        steps |= {"home": -_FAR, "end": _FAR}
        if key in steps and self._name in self._order:
            at = self._order.index(self._name) + steps[key]
            self._name = self._order[max(0, min(at, len(self._order) - 1))]

    def select_next_of_note(self) -> bool:
        """Goes to the next task that needs a person, has failed or is running."""
        at = self._order.index(self._name) + 1 if self._name in self._order else 0
        later = (self._tasks.get(name) for name in self._order[at:] + self._order[:at])
        found = next((t for t in later if t and t.status in ("failed", "running")), None)
        self._name = found.name if found else self._name
        return found is not None

    def rows(self, canvas: Canvas, height: int) -> list[Text]:
        if (task := self.selected) is None:
            return []
        self._prepare(canvas)
        panel = self._panel(canvas, task) if height >= _PANEL_FROM else []
        room = max(1, height - 1 - len(panel))
        at = [row.task for row in self._rows].index(task.name)
        self._viewport.visible(room)
        if not -1 <= at - self._viewport.top <= room:  # It has jumped, so it goes to the middle.
            self._viewport.show_from(at - room // 2)
        margin = min(2, (room - 1) // 2)
        self._viewport.reveal(range(max(0, at - margin), at + margin + 1))
        self._viewport.visible(room)
        top, indent = self._viewport.top, self._indent
        shown = [self._row(canvas, row, task, indent) for row in self._rows[top : top + room]]
        titles = Text(" " * (indent + 2)) + from_painted(self._cells[None])
        return [titles, *shown, *[Text()] * (room - len(shown)), *panel]

    @property
    def _indent(self) -> int:
        return max(len(row.lines) for row in self._rows) + 2

    def _prepare(self, canvas: Canvas) -> None:
        """Lays out and measures all tasks, but only when they or the width have changed."""
        if self._drawn_width == canvas.width:
            return
        self._drawn_width = canvas.width
        after = {name: task.after for name, task in self._tasks.items()}
        if self._laid_out_for != (after, canvas.width):
            self._laid_out_for = after, canvas.width
            self._rows = graph_rows(after, canvas.width // _COLUMNS_PER_LANE) or self._by_step()
            self._order = [row.task for row in self._rows if row.task]
            self._viewport.fill([Text()] * len(self._rows))
        lines = _table(Canvas(canvas.width - self._indent - 2), list(self._tasks.values()))
        self._cells = dict(zip([None, *self._tasks], lines, strict=True))

    def _by_step(self) -> list[GraphRow]:
        """For a graph too tangled to draw. A task needs only tasks of earlier steps."""
        rows, depth = [], None
        for task in sorted(self._tasks.values(), key=lambda task: task.depth):
            step = f"step {task.depth + 1}" if task.depth != depth else ""
            rows.append(GraphRow(f"{step:<8} {NODE}", task.name))
            depth = task.depth
        return rows

    def _row(self, canvas: Canvas, row: GraphRow, selected: WorkflowTask, indent: int) -> Text:
        if row.task is None:
            return styled(f"  {row.lines}", "blue")
        task = self._tasks[row.task]
        left, _, right = row.lines.ljust(indent - 1).partition(NODE)
        relation = "↑" if task.name in selected.after else "↓" * (selected.name in task.after)
        drawn = Text.assemble(
            "› " if task is selected else "  ",
            styled(left, "blue"),
            styled(*_look(task)),
            styled(right, "blue"),
            styled(relation or " ", "bold cyan"),
            from_painted(self._cells[task.name]),
        )
        if task is selected:
            return styled(drawn.plain + " " * (canvas.width - drawn.cell_len), "reverse")
        return drawn

    def _panel(self, canvas: Canvas, task: WorkflowTask) -> list[Text]:
        followers = [each.name for each in self._tasks.values() if task.name in each.after]
        relations = labels.joined(
            f"↑ after {', '.join(task.after)}" * bool(task.after),
            f"↓ before {', '.join(followers)}" * bool(followers),
        )
        facts = labels.joined(
            ", ".join(dict.fromkeys(each.agent for each in task.attempts)),
            "has a check" if task.checked else "has no check",
            task.review and f"reviewer {task.review}",
            labels.size(task.lines_added, task.lines_removed),
            task.commit and task.commit[:10],
        )
        rows = [canvas.row(relations, "cyan")] * bool(relations)
        if task.tests_changed:
            rows.append(canvas.row(f"Tests changed: {', '.join(task.tests_changed)}", "yellow"))
        is_trouble = task.needs_person or task.status == "failed"
        said = " ".join(_note(task).split())
        rows += canvas.text(said, "yellow" if is_trouble else "") if said else []
        title = canvas.rule(styled(task.name, "bold"), styled(facts, "dim"))
        return [title, *rows, *[Text()] * _PANEL_ROWS][:_PANEL_ROWS]


def _look(task: WorkflowTask) -> tuple[str, str]:
    return _NEEDS_PERSON if task.needs_person else _LOOKS.get(task.status, ("?", ""))


def _urgency(task: WorkflowTask) -> tuple[bool, bool, bool, int]:
    return not task.needs_person, task.status != "failed", task.status != "running", task.depth


def _note(task: WorkflowTask) -> str:
    if task.status == "landed":
        return task.summary or task_activity(task)
    return task.reason or task_activity(task)


def _table(canvas: Canvas, tasks: Sequence[WorkflowTask]) -> list[str]:
    statuses = ["needs you" if task.needs_person else task.status for task in tasks]
    notes = ["Tests changed. " * bool(task.tests_changed) + _note(task) for task in tasks]
    note_styles = ["yellow" * bool(task.tests_changed or task.needs_person) for task in tasks]
    columns = [
        Column("TASK", [task.name for task in tasks], ["bold"] * len(tasks), width_min=14),
        Column("STATUS", statuses, [_look(task)[1] for task in tasks]),
        Column("ROUND", [str(task.rounds or "") for task in tasks], right=True, drop_order=2),
        Column("COST", [labels.cost(task.cost_usd) for task in tasks], right=True, drop_order=1),
        Column("TIME", [labels.duration(task.seconds) for task in tasks], right=True, drop_order=0),
        Column("LATEST", notes, note_styles, width_min=18),
    ]
    return table(canvas, columns).split("\n")
