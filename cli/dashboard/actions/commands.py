"""What a command of the dashboard is, and whether this device may run it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from nucleic.api import NucleicError
from nucleic.cli.dashboard.model.session_list import Entry
from nucleic.cli.dashboard.model.state import DashboardState


@dataclass(frozen=True)
class Command:
    key: str | None  # None for a command that only the menu has.
    word: str  # Names it in the footer and the menu.
    help: str
    action: Callable[[DashboardState], None]
    needs_session: bool = False
    controls: bool = False  # It needs the scope `control` on the selected session's host.

    @property
    def key_name(self) -> str:
        return (self.key or "").replace("ctrl+f", "Ctrl-F")

    def is_out_of_scope(self, state: DashboardState) -> bool:
        entry = state.board.selected
        return bool(self.controls and entry and state.board.snapshots[entry.host].control_refusal)

    def run(self, state: DashboardState) -> None:
        entry = state.board.selected
        if self.needs_session and entry is None:
            state.say("No session is selected. c starts one.", "dim")
        elif not (self.controls and entry) or may_control(state, entry.host):
            self.action(state)


def on_session(
    key: str | None,
    word: str,
    help: str,
    action: Callable[[DashboardState, Entry], None],
    *,
    controls: bool = True,
) -> Command:
    def run(state: DashboardState) -> None:
        if state.board.selected:
            action(state, state.board.selected)

    return Command(key, word, help, run, needs_session=True, controls=controls)


def by_key(commands: Iterable[Command]) -> dict[str, Command]:
    return {command.key: command for command in commands if command.key}


def may_control(state: DashboardState, host: str) -> bool:
    """Says so if this device may not, before the person types anything. The host enforces it."""
    if refusal := state.board.snapshots[host].control_refusal:
        message = f"Nothing was done, because this device lacks the scope control on {host}."
        state.complain(NucleicError(refusal.code, message, refusal.fix))
    return refusal is None


def where_allowed(action: Callable[[DashboardState], None], state: DashboardState) -> None:
    """Runs a command that makes a session, unless this device may control none of the hosts."""
    snapshots = state.board.snapshots
    if may_control(state, min(snapshots, key=lambda host: bool(snapshots[host].control_refusal))):
        action(state)
