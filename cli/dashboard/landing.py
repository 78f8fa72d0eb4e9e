"""The keys that merge and remove a session."""

from functools import partial

from nucleic.api import Client, Conflict, Diff, MergeResult, NucleicError, Removal
from nucleic.api.merge_results import Strategy
from nucleic.cli.commands.merge import success_text
from nucleic.cli.commands.rm import removal_text
from nucleic.cli.dashboard.board import Entry
from nucleic.cli.dashboard.canvas import Canvas
from nucleic.cli.dashboard.desk import Desk
from nucleic.cli.dashboard.dialogs import Dialog, Offer, words
from nucleic.cli.dashboard.steering import offer_trust
from nucleic.cli.views import diffs
from nucleic.core.text import revealed

_STRATEGIES: tuple[Strategy, ...] = ("squash", "merge", "rebase")
_FORCEABLE = ("unlanded_work", "unchecked", "worktree_missing", "damaged", "teardown_failed")

Preview = tuple[Diff, list[Conflict]]


class Merging:
    """Shows what would land and what it conflicts with, and then how the merge went."""

    def __init__(self, desk: Desk, entry: Entry) -> None:
        self._desk, self._host, self._session = desk, entry.host, entry.session
        self._strategy = _STRATEGIES[0]
        target = entry.session.target or "its base"
        self._dialog = Dialog(f"Merge {desk.name_of(entry)} into {target}")

    def begin(self) -> None:
        self._desk.open(self._dialog)
        busy = "Looking for conflicts…"
        self._desk.call_from(self._dialog, busy, self._host, self._look, self._show_preview)

    def _look(self, client: Client) -> Preview:
        name = self._session.name
        conflicts = [
            each
            for each in client.conflicts(repo=self._session.repo)
            if name in each.sessions[: 1 if each.with_target else 2]
        ]
        return client.diff(self._session.id, patch=False), conflicts

    def _show_preview(self, preview: Preview) -> None:
        def next_strategy() -> None:
            self._strategy = _STRATEGIES[(_STRATEGIES.index(self._strategy) + 1) % len(_STRATEGIES)]
            self._show_preview(preview)

        offers: dict[str, Offer] = {"enter": (f"land it ({self._strategy})", self._merge)}
        if any(conflict.with_target for conflict in preview[1]):
            offers = {"f": ("have the agent fix it", partial(self._merge, fix=True))}
            offers["enter"] = (f"try anyway ({self._strategy})", self._merge)
        offers["tab"] = ("strategy", next_strategy)
        self._dialog.show(partial(_preview_rows, preview), offers)

    def _merge(self, fix: bool = False) -> None:
        def work(client: Client) -> MergeResult:
            return client.merge(self._session.id, strategy=self._strategy, fix=fix)[0]

        self._desk.call_from(self._dialog, "Merging and checking…", self._host, work, self._report)

    def _report(self, result: MergeResult) -> None:
        desk, dialog = self._desk, self._dialog
        if result.exit_code == 0:
            desk.close(dialog)
            desk.say(*success_text(result))
        elif result.handed_over:
            desk.close(dialog)
            desk.say(f"{result.name} was asked to fix it. Merge again when it is idle.", "yellow")
        elif desk.dialog is not dialog:
            message = f"{result.name} has not landed. {result.message}"
            desk.complain(NucleicError(result.code or "", message, result.fix or ""))
        elif result.code == "untrusted_config":
            offer_trust(desk, self._host, self._session.repo, dialog, self._merge)
        else:
            offers: dict[str, Offer] = {"enter": ("try again", self._merge)}
            if result.outcome in ("conflict", "check_failed"):
                offers = {"f": ("have the agent fix it", partial(self._merge, fix=True))} | offers
            dialog.show(partial(_refusal_rows, result), offers)


def _preview_rows(preview: Preview, canvas: Canvas) -> list[str]:
    diff, conflicts = preview
    if not conflicts:
        rows = canvas.text("No conflict is foreseen.", "green")
    else:
        is_blocked = any(conflict.with_target for conflict in conflicts)
        verdict = (
            "It cannot land as it is."
            if is_blocked
            else "It can land. These would then need a fix."
        )
        rows = canvas.text(verdict, "bold red" if is_blocked else "yellow")
        rows += canvas.rows(diffs.conflicts(canvas, conflicts))
    changes = diffs.stat(canvas, diff).rstrip() if diff.files else "It has no changes to land."
    return [*rows, "", *canvas.rows(changes)]


def _refusal_rows(result: MergeResult, canvas: Canvas) -> list[str]:
    rows = canvas.text(f"✗ {result.name} has not landed.", "bold red")
    rows += canvas.text(revealed(result.message or ""))
    for line in (result.output or "").splitlines():
        rows += canvas.text(f"  │ {line}")
    return rows + (canvas.text(f"fix: {result.fix}", "dim") if result.fix else [])


def merge(desk: Desk, entry: Entry) -> None:
    Merging(desk, entry).begin()


def remove(desk: Desk, entry: Entry) -> None:
    def go(force: bool = False) -> None:
        def work(client: Client) -> Removal:
            return client.remove(entry.session.id, force=force)

        desk.call_from(dialog, "Removing…", entry.host, work, done, refused)

    def done(removal: Removal) -> None:
        desk.close(dialog)
        desk.say(removal_text(removal))

    def refused(error: NucleicError) -> None:
        if error.code in _FORCEABLE:
            dialog.error = None
            forced = ("remove it anyway, keeping a rescue copy (Shift-F)", partial(go, force=True))
            dialog.show(words(error.message, "yellow"), {"F": forced})

    body = words("It is stopped, and its worktree and branch are deleted. Its transcript stays.")
    dialog = Dialog(f"Remove {desk.name_of(entry)}?", body, {"enter": ("remove", go)})
    desk.open(dialog)
