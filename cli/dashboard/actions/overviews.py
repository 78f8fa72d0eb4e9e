"""The menu and the help, which are both drawn from the tables of commands."""

from collections.abc import Sequence
from functools import partial

from rich.text import Text

from nucleic.cli.dashboard.actions.commands import Command
from nucleic.cli.dashboard.actions.dialogs import Dialog
from nucleic.cli.dashboard.actions.fields import Field
from nucleic.cli.dashboard.actions.picker import Item, Picker
from nucleic.cli.dashboard.drawing.canvas import Canvas, Hint, styled
from nucleic.cli.dashboard.model.state import DashboardState

_MOVING = (
    ("↑ ↓ j k", "select a session"),
    ("← → Tab", "change the tab"),
    ("PgUp PgDn", "scroll the tab"),
    ("Home End", "go to its start, or end"),
)
_ANSWERING = (
    ("y", "allow, or accept a plan"),
    ("Y", "confirm, where asked to"),
    ("a", "allow, and save the rule shown"),
    ("e", "edit the call, then allow it"),
    ("n", "deny"),
    ("w", "deny, and say why"),
    ("s", "deny, and stop the turn"),
    ("1-9 t", "choose, or type, an answer"),
    ("v", "view all of it"),
    ("Space", "show the next request"),
)
_MARKS = (
    ("!", "it needs you to go on"),
    ("•", "it has finished, unseen"),
    ("▣", "it runs in a sandbox"),
    ("↓3", "it lacks 3 commits of its target"),
    ("✓", "its check passed"),
    ("★", "its reviewer approved it"),
    ("T", "it changed tests"),
    ("✗", "check, review or merge fails"),
    ("?", "its node is unreachable"),
    ("└", "a child of the one above"),
    ("~$", "the cost is an estimate"),
)


def menu(state: DashboardState, commands: Sequence[Command]) -> None:
    def run(command: Command) -> None:
        state.close(picker)
        now = state.board.selected
        if command.needs_session and entry and (now is None or now.key != entry.key):
            state.say(f"Nothing was done, because {entry.session.name} is gone.", "yellow")
        else:
            command.run(state)

    def item(command: Command) -> Item:
        is_refused = command.is_out_of_scope(state)
        note = "needs the scope control" if is_refused else command.key_name
        label = f"{command.word.capitalize()}: {command.help}"
        return Item(label, partial(run, command), note, is_dim=is_refused)

    entry = state.board.selected
    title = f"Actions for {state.name_of(entry)}" if entry else "Actions"
    picker = Picker(title, "do it", field=Field("Action", hint="type a word of it"))
    picker.fill([item(each) for each in commands if entry or not each.needs_session])
    state.open(picker)


def show_help(
    state: DashboardState, commands: Sequence[Command], in_review: Sequence[Command]
) -> None:
    def body(canvas: Canvas) -> list[Text]:
        keyed = [(each.key_name, each.help) for each in commands if each.key]
        unkeyed = [(each.word, each.help) for each in commands if not each.key]
        reviewing = [
            ("↑ ↓", "move the cursor"),
            *((each.key_name, each.help) for each in in_review),
        ]
        usual = canvas.side_by_side(
            _column("Sessions", keyed),
            [*_column("Moving", _MOVING), Text(), *_column("The request in the bar", _ANSWERING)],
        )
        usual += [Text(), *_column("Only in the menu (:)", unkeyed)]
        review = canvas.side_by_side(
            _column("In a review (l)", [*reviewing, ("Esc", "go back")]),
            _column("Marks in the list", _MARKS),
        )
        return [*review, Text(), *usual] if state.detail.cursor else [*usual, Text(), *review]

    state.open(Dialog("Keys", body, is_full=True))


def _column(title: str, hints: Sequence[Hint]) -> list[Text]:
    width = max(len(key) for key, _ in hints)
    rows = (Text.assemble(" ", (k.ljust(width), "bold cyan"), "  ", words) for k, words in hints)
    return [styled(title, "bold"), *rows]
