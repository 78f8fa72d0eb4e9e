"""The commands that check a session's work, and bring its target's new commits into it."""

from functools import partial
from typing import Literal

from rich.text import Text

from nucleic.api import CheckResult, Client, NucleicError, UpdateResult
from nucleic.cli.dashboard.actions.dialogs import Dialog, Offer, words
from nucleic.cli.dashboard.actions.sessions import follow_up, offer_trust
from nucleic.cli.dashboard.drawing.canvas import Canvas
from nucleic.cli.dashboard.model.hosts import for_client
from nucleic.cli.dashboard.model.next_steps import with_keys
from nucleic.cli.dashboard.model.session_list import Entry
from nucleic.cli.dashboard.model.state import DashboardState
from nucleic.cli.views import labels, merges
from nucleic.core.text.display import counted, revealed

_Strategy = Literal["merge", "rebase"]


def check(state: DashboardState, entry: Entry) -> None:
    def go() -> None:
        busy = "Checking… Esc leaves it running."
        dialog.show(words("The check runs on the merged result, and nothing lands."))
        state.call_from(dialog, busy, entry.host, lambda c: c.check(s.id), done, refused)

    def refused(error: NucleicError) -> None:
        if error.code == "untrusted_config":
            offer_trust(state, entry.host, s.repo, dialog, go)

    def done(result: CheckResult) -> None:
        headline = f"{result.name} {'fails its check' if result.verdict else 'was not checked'}."
        if result.verdict == "passed":
            state.close(dialog)
            state.say(f"✓ {result.name} passes its check, merged with {result.target}.")
        elif state.dialog is not dialog:
            _complain(state, headline, result)
        elif result.code == "untrusted_config":
            offer_trust(state, entry.host, s.repo, dialog, go)
        else:
            offers: dict[str, Offer] = {"enter": ("check again", go)}
            if result.verdict == "failed":
                output = labels.output_tail(result.output or "")
                text = f"The check ({result.command}) fails. Please fix that.\n\n{output}"
                offers["f"] = ("tell the agent", partial(follow_up, state, entry, text))
            elif result.code == "conflict":
                offers["u"] = ("update it", partial(update, state, entry))
            dialog.show(partial(_refusal_rows, state, entry, headline, result), offers)

    s, dialog = entry.session, Dialog(f"Check {state.name_of(entry)}")
    state.open(dialog)
    go()


def update(state: DashboardState, entry: Entry) -> None:
    def ask(strategy: _Strategy) -> None:
        other: _Strategy = "rebase" if strategy == "merge" else "merge"
        lag = f"It lacks {counted(s.behind, 'commit')} of {target}. " if s.behind else ""
        offers: dict[str, Offer] = {
            "enter": (f"update it ({strategy})", partial(go, strategy)),
            "tab": ("strategy", partial(ask, other)),
        }
        dialog.show(words(f"{lag}Its own work is kept, and a conflict changes nothing."), offers)

    def go(strategy: _Strategy, fix: bool = False) -> None:
        def work(client: Client) -> UpdateResult:
            return client.update(s.id, strategy=strategy, fix=fix)[0]

        state.call_from(dialog, "Updating…", entry.host, work, done)

    def done(result: UpdateResult) -> None:
        headline = f"{result.name} was not updated."
        if result.handed_over:
            state.close(dialog)
            state.say(f"{result.name} was asked to resolve the conflict with {target}.", "yellow")
        elif result.exit_code == 0:
            state.close(dialog)
            state.say(*merges.update_text(result))
        elif state.dialog is not dialog:
            _complain(state, headline, result)
        else:
            offers: dict[str, Offer] = {"enter": ("try again", partial(go, result.strategy))}
            if result.outcome == "conflict":
                fix = partial(go, result.strategy, fix=True)
                offers = {"f": ("have the agent fix it", fix)} | offers
            dialog.show(partial(_refusal_rows, state, entry, headline, result), offers)

    s, target = entry.session, entry.session.target or "its base"
    dialog = Dialog(f"Update {state.name_of(entry)} from {target}")
    ask("merge")
    state.open(dialog)


def _complain(state: DashboardState, headline: str, result: CheckResult | UpdateResult) -> None:
    message = f"{headline} {result.message or ''}"
    state.complain(NucleicError(result.code or "", message, result.fix or ""))


def _refusal_rows(
    state: DashboardState,
    entry: Entry,
    headline: str,
    result: CheckResult | UpdateResult,
    canvas: Canvas,
) -> list[Text]:
    rows = canvas.text(f"✗ {headline}", "bold red")
    rows += canvas.text(for_client(state.clients[entry.host], revealed(result.message or "")))
    for line in merges.output_tail(result.output):
        rows += canvas.text(line)
    return rows + (canvas.text(f"fix: {with_keys(result.fix)}", "dim") if result.fix else [])
