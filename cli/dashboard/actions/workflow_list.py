"""Lists the workflows of every host."""

import os
from functools import partial

from rich.text import Text

from nucleic.api import NucleicError, Workflow
from nucleic.cli.dashboard.actions import best_of, workflow_files
from nucleic.cli.dashboard.actions import workflow_steering as steering
from nucleic.cli.dashboard.actions.commands import where_allowed
from nucleic.cli.dashboard.actions.picker import Item, Picker
from nucleic.cli.dashboard.actions.workflow_view import WorkflowView
from nucleic.cli.dashboard.drawing.canvas import Canvas, Hint, styled
from nucleic.cli.dashboard.model.rereading import Rereader, progress_of
from nucleic.cli.dashboard.model.state import DashboardState
from nucleic.cli.views import labels, workflows
from nucleic.core.text.display import one_line

_REREAD_S = 2.0
_NONE_YET = """No workflows yet.

A workflow is a file of tasks. Each is checked, reviewed and landed without you.
Press c to start one from a file, or D to have an agent draft one."""


def show(state: DashboardState) -> None:
    """If the selected session belongs to a workflow, that one is opened over the list."""
    state.open(WorkflowList(state))
    if (entry := state.board.selected) is None:
        return
    s = entry.session
    if s.workflow and s.workflow_name and s.task:
        state.open_over(WorkflowView(state, entry.host, s.workflow, s.workflow_name, s.task))


class WorkflowList(Picker):
    def __init__(self, state: DashboardState) -> None:
        super().__init__("Workflows", "open", empty=_NONE_YET, is_full=True)
        self._state = state
        self._found: list[tuple[str, Workflow]] = []
        self._readers: dict[str, Rereader[list[Workflow]]] = {
            host: Rereader(state, host, lambda c: c.workflows(), self._see, every_s=_REREAD_S)
            for host in state.clients
        }
        starters = {
            "c": ("start", workflow_files.start),
            "D": ("draft", workflow_files.draft),
            "b": ("best-of", best_of.start),
        }
        self.offers = {
            key: (word, partial(where_allowed, action, state))
            for key, (word, action) in starters.items()
        }

    def tick(self) -> None:
        for host, reader in self._readers.items():
            reader.tick(progress_of(self._state, host, lambda s: s.workflow_name is not None))
        readers = self._readers.values()
        self.empty = _NONE_YET if any(r.answer is not None or r.error for r in readers) else ""

    def press(self, key: str) -> None:
        if key in steering.KEYS and self.index is not None:
            host, workflow = self._found[self.index]
            expire = self._readers[host].expire
            steering.press(self._state, host, workflow, key, expire, expire)
        else:
            super().press(key)

    def hints(self) -> list[Hint]:
        starting = [(key, word) for key, (word, _) in self.offers.items()]
        if self.index is None:
            return [*starting, ("Esc", "close")]
        own = steering.hints(self._state, *self._found[self.index])
        return [("Enter", "open"), *own, *starting, ("Esc", "close")]

    def _status(self, canvas: Canvas) -> list[Text]:
        errors = ((host, each.error) for host, each in self._readers.items() if each.error)
        return [row for host, error in errors for row in canvas.text(*_trouble(host, error))]

    def _see(self, _: object) -> None:
        """Keeps the cursor on its workflow, since a new one goes to the top."""
        chosen = self._found[self.index][1].id if self.index is not None else None
        found = ((host, w) for host, each in self._readers.items() for w in each.answer or ())
        self._found = sorted(found, key=lambda each: each[1].created_at or "", reverse=True)
        self.fill([self._item(*each) for each in self._found])
        self._at = next((at for at, (_, w) in enumerate(self._found) if w.id == chosen), self._at)

    def _item(self, host: str, workflow: Workflow) -> Item:
        name = workflow.name + f" on {host}" * self._state.board.has_several_hosts
        note = labels.joined(os.path.basename(workflow.repo or ""), labels.age(workflow.created_at))
        facts = (workflows.summary(workflow), one_line(workflow.reason or ""))
        status = styled(workflow.status, workflows.style_of(workflow.status))
        below = status + styled(f" · {labels.joined(*facts)}")
        return Item(name, partial(self._open, host, workflow), note, [below])

    def _open(self, host: str, workflow: Workflow) -> None:
        state = self._state
        self._readers[host].expire()  # It may be stopped or removed before the list comes back.
        if workflow.kind == "best_of":
            state.open_over(best_of.Comparing(state, host, workflow.name))
        else:
            state.open_over(WorkflowView(state, host, workflow.id, workflow.name))


def _trouble(host: str, error: NucleicError) -> tuple[str, str]:
    if error.code == "unsupported_command":
        return f"{host} runs an older Nucleic, which has no workflows.", "dim"
    return f"✗ {host}: {error.message}", "red"
