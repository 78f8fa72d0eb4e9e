"""The commands that search every host's sessions, and reach those that were removed."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain, zip_longest
from typing import Generic, TypeVar

from rich.text import Text

from nucleic.api import Client, NucleicError, SearchHit, Session
from nucleic.cli.dashboard.actions.dialogs import Dialog, words
from nucleic.cli.dashboard.actions.fields import Field
from nucleic.cli.dashboard.actions.picker import Item, Picker
from nucleic.cli.dashboard.drawing.canvas import styled
from nucleic.cli.dashboard.model.session_list import Entry
from nucleic.cli.dashboard.model.state import DashboardState
from nucleic.cli.views import labels
from nucleic.cli.views import search as hit_views

Found = TypeVar("Found")

_HITS_MAX = 50  # From each host.
_CHARS_BEFORE_MATCH = 24


class _EveryHost(Generic[Found]):
    """Asks all hosts at once for a picker. A slow or failing host holds up no other."""

    def __init__(
        self,
        state: DashboardState,
        picker: Picker,
        show: Callable[[Mapping[str, Sequence[Found]]], None],
    ) -> None:
        self._state, self._picker, self._show = state, picker, show
        self._question: Callable[[Client], Sequence[Found]] = lambda _: ()
        self._asked: set[str] = set()
        self._answers: dict[str, Sequence[Found]] = {}

    def ask(self, question: Callable[[Client], Sequence[Found]]) -> None:
        """A host gets one question at a time, so typing quickly does not queue up calls."""
        self._question, self._answers = question, {}
        self._picker.is_searching, self._picker.error = True, None
        for host in self._state.clients.keys() - self._asked:
            self._ask(host)

    def _ask(self, host: str) -> None:
        def answered(found: Sequence[Found], error: NucleicError | None = None) -> None:
            self._asked.discard(host)
            if question is not self._question:
                self._ask(host)
                return
            if error:
                whose = f"{host}: " * self._state.board.has_several_hosts
                self._picker.error = NucleicError(error.code, whose + error.message, error.fix)
            self._answers[host] = found
            self._picker.is_searching = bool(self._asked)
            self._show(self._answers)

        question = self._question
        self._asked.add(host)
        self._state.read(host, question, answered, partial(answered, ()))


def search(state: DashboardState) -> None:
    def ask() -> None:
        text = field.value.strip()
        picker.empty = "Nothing was found." if text else invitation
        hosts.ask(lambda client: client.search(text, limit=_HITS_MAX) if text else ())

    def show(answers: Mapping[str, Sequence[SearchHit]]) -> None:
        # Hosts rank their hits apart, so each one's best come first.
        ranked = ([item(host, hit) for hit in answers.get(host, ())] for host in state.clients)
        picker.list_as_found([each for each in chain(*zip_longest(*ranked)) if each])

    def item(host: str, hit: SearchHit) -> Item:
        name = hit.name + f" on {host}" * state.board.has_several_hosts
        facts = (hit_views.source(hit), hit.agent, labels.age(hit.time), "removed" * hit.archived)
        return Item(name, partial(go, host, hit), labels.joined(*facts), [_snippet(hit)])

    def go(host: str, hit: SearchHit) -> None:
        def opened(session: Session) -> None:
            if state.dialog is picker:
                state.detail.open_at(_visit(state, picker, Entry(host, session)), hit)
                state.is_zoomed = True

        state.read_for(
            picker, "Opening…", host, lambda c: c.session(hit.session, brief=True), opened
        )

    invitation = "Prompts, replies, commands and file names are searched, in removed sessions too."
    field = Field("Words", state.last_search)
    picker = Picker("Search all sessions", "open", field=field, empty=invitation, is_full=True)
    picker.on_change = ask
    picker.on_close = lambda: setattr(state, "last_search", field.value)
    hosts = _EveryHost(state, picker, show)
    state.open(picker)
    if field.value:
        ask()


def _snippet(hit: SearchHit) -> Text:
    """Starts shortly before the first match, so that a narrow screen still shows that."""
    parts = [styled(text, "bold yellow" if is_match else "") for text, is_match in hit.parts()]
    skipped = hit.matches[0][0] - _CHARS_BEFORE_MATCH if hit.matches else 0
    if skipped > 0:
        parts[0] = styled("…" + parts[0].plain[skipped:])
    return Text.assemble(*parts)


def list_removed(state: DashboardState) -> None:
    def show(answers: Mapping[str, Sequence[Session]]) -> None:
        entries = [Entry(host, session) for host, found in answers.items() for session in found]
        entries.sort(key=lambda entry: entry.session.updated_at or "", reverse=True)
        picker.fill([item(entry) for entry in entries])

    def item(entry: Entry) -> Item:
        s = entry.session
        note = labels.joined(os.path.basename(s.repo or ""), labels.age(s.updated_at))
        return Item(labels.joined(state.name_of(entry), s.prompt), partial(go, entry), note)

    def go(entry: Entry) -> None:
        _visit(state, picker, entry)

    field = Field("Words", hint="of a name, task or repository")
    empty = "No such session has been removed."
    picker = Picker("Removed sessions", "show it", field=field, empty=empty, is_full=True)
    state.open(picker)
    _EveryHost(state, picker, show).ask(lambda client: client.sessions(status="archived"))


def _visit(state: DashboardState, picker: Picker, entry: Entry) -> Entry:
    state.close(picker)
    state.detail.cursor, state.folder = None, None
    state.board.visit(entry)
    return entry


def restore(state: DashboardState, entry: Entry) -> None:
    def go() -> None:
        state.call_from(
            dialog, "Restoring…", entry.host, lambda c: c.restore(entry.session.id), done
        )

    def done(session: Session) -> None:
        state.close(dialog)
        state.say(f"Restored {session.name}. f sends it a follow-up.")

    body = words("It comes back with its files and its conversation, in a new worktree.")
    dialog = Dialog(f"Restore {state.name_of(entry)}?", body, {"enter": ("restore", go)})
    state.open(dialog)
