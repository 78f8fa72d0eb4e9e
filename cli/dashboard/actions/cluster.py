"""Shows the nodes of the cluster, and brings it up and down."""

from dataclasses import replace
from functools import partial

from rich.text import Text

from nucleic.api import ClusterNode, NucleicError
from nucleic.cli.dashboard.actions.commands import may_control
from nucleic.cli.dashboard.actions.dialogs import Dialog, words
from nucleic.cli.dashboard.drawing.canvas import Canvas
from nucleic.cli.dashboard.model.rereading import Rereader
from nucleic.cli.dashboard.model.state import DashboardState
from nucleic.cli.invocation import error_text
from nucleic.cli.views import cluster as views

_REREAD_S = 5.0  # Each read connects to every node.
_NO_NODES = """No nodes.

Press u to start Nucleic on those of your Nomad cluster. Nomad is found by NOMAD_ADDR, \
NOMAD_TOKEN and the rest, as they were set when the dashboard was opened."""


def show(state: DashboardState) -> None:
    state.open(Nodes(state))


class Nodes(Dialog):
    """The cluster is that of the first host, which is this machine unless --host names one."""

    def __init__(self, state: DashboardState) -> None:
        super().__init__("Cluster", is_full=True)
        self._state, self._host = state, next(iter(state.clients))
        self._reader = Rereader(state, self._host, lambda c: c.cluster_status(), every_s=_REREAD_S)
        self._agents: dict[str, dict[str, bool | None] | None] = {}  # Only `up` learns these.
        self._shown: object = None

    def tick(self) -> None:
        self._reader.tick()
        if (now := (self._reader.answer, self._reader.error, self._agents)) != self._shown:
            self._shown = now
            offers = {"u": ("up", self._up), "d": ("down", self._ask_down)}
            self.show(self._rows, offers if self._reader.answer else {"u": offers["u"]})

    def _rows(self, canvas: Canvas) -> list[Text]:
        found, error = self._reader.answer, self._reader.error
        trouble = canvas.rows(error_text(canvas, error)) if error else []
        if found is None:
            return trouble or canvas.text("Asking the nodes…", "dim")
        nodes = [replace(node, agents=self._agents.get(node.id)) for node in found]
        rows = canvas.rows(views.nodes(canvas, nodes)) if nodes else canvas.text(_NO_NODES)
        return rows + trouble

    def _up(self) -> None:
        def done(nodes: list[ClusterNode]) -> None:
            self._agents = {node.id: node.agents for node in nodes}
            self._reader.expire()
            serving = sum(node.sessions is not None for node in nodes)
            style = "green" if nodes and serving == len(nodes) else "yellow"
            self._state.say(f"Nucleic runs on {serving} of {len(nodes)} nodes.", style)

        if may_control(self._state, self._host):
            busy = "Starting Nucleic on the nodes…"
            self._state.call_from(self, busy, self._host, lambda c: c.cluster_up(), done)

    def _ask_down(self) -> None:
        def go(force: bool = False) -> None:
            busy = "Fetching the work, and stopping…"
            state.call_from(
                dialog, busy, self._host, lambda c: c.cluster_down(force=force), done, refused
            )

        def done(_hosts: list[str]) -> None:
            self._reader.expire()
            state.close(dialog)
            state.say("The cluster is down. Bringing it up finds its sessions again.")

        def refused(error: NucleicError) -> None:
            if error.code == "sessions_busy":
                dialog.error = None
                forced = ("stop them, and take it down (Shift-F)", partial(go, force=True))
                dialog.show(words(error.message, "yellow"), {"F": forced})

        state = self._state
        body = words("All work is fetched, and Nucleic stops on every node. Nothing is deleted.")
        dialog = Dialog("Take the cluster down?", body, {"enter": ("take it down", go)})
        if may_control(state, self._host):
            state.open_over(dialog)
