"""The keys that merge, fetch and remove a session."""

import contextlib
from dataclasses import dataclass
from functools import partial

from rich.text import Text

from nucleic.api import (
    Client,
    Conflict,
    Diff,
    Fetched,
    MergeProposal,
    MergeResult,
    NucleicError,
    Removal,
)
from nucleic.cli.commands.rm import removal_text
from nucleic.cli.dashboard.actions.dialogs import Dialog, Form, Offer, words
from nucleic.cli.dashboard.actions.fields import Field
from nucleic.cli.dashboard.actions.sessions import offer_trust
from nucleic.cli.dashboard.drawing.canvas import Canvas
from nucleic.cli.dashboard.model.hosts import for_client
from nucleic.cli.dashboard.model.session_list import Entry
from nucleic.cli.dashboard.model.state import DashboardState
from nucleic.cli.views import diffs, merges
from nucleic.core.errors import Exit
from nucleic.core.text.display import revealed
from nucleic.operations.merge.results import Strategy
from nucleic.sync.device.client import RemoteClient

_STRATEGIES: tuple[Strategy, ...] = ("squash", "merge", "rebase")
_FORCEABLE = ("unlanded_work", "unchecked", "worktree_missing", "damaged", "teardown_failed")


@dataclass(frozen=True)
class Preview:
    diff: Diff
    conflicts: list[Conflict]
    proposals: dict[Strategy, MergeProposal]  # Empty if the host cannot make them.


class Merging:
    """Shows what would land and what it conflicts with, and then how the merge went."""

    def __init__(self, state: DashboardState, entry: Entry) -> None:
        self._state, self._host, self._session = state, entry.host, entry.session
        self._strategy = _STRATEGIES[0]
        self._edited_message: str | None = None
        self._for_host = partial(for_client, state.clients[entry.host])
        target = entry.session.target or "its base"
        self._dialog = Dialog(f"Merge {state.name_of(entry)} into {target}")

    def begin(self) -> None:
        self._state.open(self._dialog)
        busy = "Looking for conflicts…"
        self._state.call_from(
            self._dialog, busy, self._host, self._load_preview, self._show_preview
        )

    def _load_preview(self, client: Client) -> Preview:
        name, is_placed = self._session.name, self._session.cluster
        conflicts = [
            each
            for each in ([] if is_placed else client.conflicts(repo=self._session.repo))
            if name in each.sessions[: 1 if each.with_target else 2]
        ]
        proposals = {}
        with contextlib.suppress(NucleicError):  # A host with an older release can still merge.
            for strategy in _STRATEGIES:
                proposals[strategy] = client.propose_merge(self._session.id, strategy=strategy)
        return Preview(client.diff(self._session.id, patch=False), conflicts, proposals)

    def _show_preview(self, preview: Preview) -> None:
        def next_strategy() -> None:
            self._strategy = _STRATEGIES[(_STRATEGIES.index(self._strategy) + 1) % len(_STRATEGIES)]
            self._show_preview(preview)

        offers: dict[str, Offer] = {"enter": (f"land it ({self._strategy})", self._merge)}
        if any(conflict.with_target for conflict in preview.conflicts):
            offers = {"f": ("have the agent fix it", partial(self._merge, fix=True))}
            offers["enter"] = (f"try anyway ({self._strategy})", self._merge)
        offers["tab"] = ("strategy", next_strategy)
        offers["e"] = ("edit message", partial(self._edit_message, preview))
        self._dialog.show(partial(self._preview_rows, preview), offers)

    def _message(self, preview: Preview) -> str:
        proposal = preview.proposals.get(self._strategy)
        return self._edited_message or (proposal.message if proposal else "")

    def _edit_message(self, preview: Preview) -> None:
        def save() -> None:
            if not subject.value.strip():
                form.error = NucleicError(
                    "usage", "A commit message needs a subject.", "type one", Exit.USAGE
                )
                return
            self._edited_message = f"{subject.value.strip()}\n\n{body.value}".rstrip()
            self._show_preview(preview)
            self._state.close(form)

        first, _, rest = self._message(preview).partition("\n")
        subject, body = Field("Subject", first), Field("Body", rest.strip("\n"))
        form = Form(f"The commit message for {self._session.name}", [subject, body], "save", save)
        form.on_close = partial(self._state.open, self._dialog)
        self._state.open(form)

    def _preview_rows(self, preview: Preview, canvas: Canvas) -> list[Text]:
        diff, proposal = preview.diff, preview.proposals.get(self._strategy)
        command_for_all = self._for_host("nucleic conflicts --all-files")
        rows = _conflict_rows(preview.conflicts, command_for_all, canvas)
        if self._session.cluster:
            rows = canvas.text("It is on the cluster, so only merging shows a conflict.", "dim")
        if not diff.files:
            return [*rows, Text(), Text("It has no changes to land.")]
        if proposal is not None and proposal.has_check is False:
            rows += canvas.text(
                "No check is set, so nothing will be run before it lands.", "yellow"
            )
        if message := self._message(preview):
            whose = " for uncommitted work" if self._strategy == "rebase" else ""
            rows += [Text(), canvas.row(f"Commit message{whose}:", "dim")]
            rows += canvas.text("\n".join(merges.quoted(message.split("\n"))))
        return [*rows, Text(), *canvas.rows(diffs.stat(canvas, diff).rstrip())]

    def _refusal_rows(self, result: MergeResult, canvas: Canvas) -> list[Text]:
        rows = canvas.text(f"✗ {result.name} has not landed.", "bold red")
        rows += canvas.text(self._for_host(revealed(result.message or "")))
        for line in merges.output_lines(result):
            rows += canvas.text(line)
        return rows + (canvas.text(f"fix: {result.fix}", "dim") if result.fix else [])

    def _merge(self, fix: bool = False) -> None:
        def work(client: Client) -> MergeResult:
            session, strategy, message = self._session.id, self._strategy, self._edited_message
            if message is None:
                return client.merge(session, strategy=strategy, fix=fix)[0]
            return client.merge(session, strategy=strategy, fix=fix, message=message)[0]

        self._state.call_from(self._dialog, "Merging…", self._host, work, self._report)

    def _report(self, result: MergeResult) -> None:
        state, dialog = self._state, self._dialog
        if result.exit_code == 0:
            state.close(dialog)
            state.say(*merges.success_text(result))
            if merges.is_unchecked(result):
                state.say(self._for_host(merges.HOW_TO_SET_A_CHECK), "dim")
        elif result.handed_over:
            state.close(dialog)
            state.say(f"{result.name} was asked to fix it. Merge again when it is idle.", "yellow")
        elif state.dialog is not dialog:
            message = f"{result.name} has not landed. {result.message}"
            state.complain(NucleicError(result.code or "", message, result.fix or ""))
        elif result.code == "untrusted_config":
            if isinstance(state.clients[self._host], RemoteClient):
                # If its code was sent from here, the host has nothing to trust, so this stays.
                dialog.show(
                    partial(self._refusal_rows, result), {"enter": ("try again", self._merge)}
                )
            offer_trust(state, self._host, self._session.repo, dialog, self._merge)
        else:
            offers: dict[str, Offer] = {"enter": ("try again", self._merge)}
            if result.outcome in ("conflict", "check_failed"):
                offers = {"f": ("have the agent fix it", partial(self._merge, fix=True))} | offers
            dialog.show(partial(self._refusal_rows, result), offers)


def _conflict_rows(conflicts: list[Conflict], command_for_all: str, canvas: Canvas) -> list[Text]:
    if not conflicts:
        return canvas.text("No conflict is foreseen.", "green")
    if any(conflict.with_target for conflict in conflicts):
        rows = canvas.text("It cannot land as it is.", "bold red")
    else:
        rows = canvas.text("It can land. These would then need a fix.", "yellow")
    return rows + canvas.rows(diffs.conflicts(canvas, conflicts, command_for_all))


def merge(state: DashboardState, entry: Entry) -> None:
    Merging(state, entry).begin()


def fetch(state: DashboardState, entry: Entry) -> None:
    def done(fetched: Fetched) -> None:
        state.say(merges.fetched_text(fetched))
        state.say(f"See it with: {merges.command_to_see(fetched)}", "dim")

    state.say(f"Fetching the work of {entry.session.name}…", "cyan")
    state.call(entry.host, lambda c: c.fetch(entry.session.id), done)


def remove(state: DashboardState, entry: Entry) -> None:
    def go(force: bool = False) -> None:
        def work(client: Client) -> Removal:
            return client.remove(entry.session.id, force=force)

        state.call_from(dialog, "Removing…", entry.host, work, done, refused)

    def done(removal: Removal) -> None:
        state.close(dialog)
        state.say(removal_text(removal, entry.session.host))

    def refused(error: NucleicError) -> None:
        if error.code in _FORCEABLE:
            dialog.error = None
            forced = ("remove it anyway, keeping a rescue copy (Shift-F)", partial(go, force=True))
            dialog.show(words(error.message, "yellow"), {"F": forced})

    body = words("It is stopped, and its worktree and branch are deleted. Its transcript stays.")
    dialog = Dialog(f"Remove {state.name_of(entry)}?", body, {"enter": ("remove", go)})
    state.open(dialog)
