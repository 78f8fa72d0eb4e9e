"""The keys that start and steer sessions."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, cast

from rich.text import Text

from nucleic.api import Client, NucleicError, RepoSettings, Session
from nucleic.cli.commands.trust import settings_text
from nucleic.cli.dashboard.actions.automation import Automation
from nucleic.cli.dashboard.actions.dialogs import Dialog, Form, words
from nucleic.cli.dashboard.actions.fields import Choice, Field
from nucleic.cli.dashboard.actions.placement import Placement
from nucleic.cli.dashboard.drawing.canvas import Canvas
from nucleic.cli.dashboard.model.session_list import Entry
from nucleic.cli.dashboard.model.state import DashboardState
from nucleic.cli.typed_paths import uploads_in
from nucleic.cli.views.sessions import start_text
from nucleic.core.risk import MODES
from nucleic.core.transcript.events import Delivery

_DEFAULT = "default"
_ATTACH_HINT = "paths of images or files; you can drag them in"


def new_session(state: DashboardState) -> None:
    def submit() -> None:
        if not (prompt.typed or sources["issue"].typed):
            form.focus = 0
            return
        typed = {name: field.value.strip() for name, field in (options | sources).items()}
        typed["approve"] = approve.value
        run_options: dict[str, Any] = {k: v for k, v in typed.items() if v not in ("", _DEFAULT)}
        run_options |= {"prompt": prompt.value, "plan": plan.value == "yes"}
        run_options |= sandbox_option(sandbox)
        if fallback.words:
            run_options["fallbacks"] = fallback.words

        def work(client: Client) -> Session:
            more = placement.options() | automation.options() | attached(files)
            return client.run(**run_options, **more)

        started = partial(show_started, state, host.value, form)
        state.call_from(form, "Starting…", host.value, work, started, refused)

    def refused(error: NucleicError) -> None:
        if error.code == "untrusted_config" and placement.host_of_code in state.clients:
            offer_trust(state, placement.host_of_code, repo.value.strip(), form, submit)

    def adapt() -> None:
        offer_modes(approve, sandbox)
        hosts = [host] * state.board.has_several_hosts
        form.fields = [*fields, *automation.fields, *hosts, *placement.fields]

    repo, host = place_fields(state)
    sandbox, approve = sandbox_field(), Choice("Approve", (_DEFAULT,))
    prompt = Field("Task", hint="what the agent should do")
    options = {
        "agent": Field("Agent", hint="your default; or claude, codex, …"),
        "name": Field("Name", hint="made from the task"),
    }
    plan = Choice("Plan first", ("no", "yes"))
    files = Field("Attach", hint=_ATTACH_HINT)
    fallback = Field("Fallback", hint="agents that take over, in turn, at a usage limit")
    sources = {
        "issue": Field("Issue", hint="the number or URL of a GitHub issue that is the task"),
        "pull_request": Field("GitHub PR", hint="the number or URL of a pull request to work on"),
    }
    fields = [prompt, repo, *options.values(), sandbox, approve, plan, files, fallback]
    fields += sources.values()
    automation, placement = Automation(), Placement(state, repo, host)
    form = Form("New session", fields, "start", submit)
    form.on_change = adapt
    adapt()
    state.open(form)


def offer_modes(approve: Choice, sandbox: Choice) -> None:
    # The host's default may be a sandbox too, but only the host knows that.
    modes = [mode for mode in MODES if mode != "all" or sandbox.value == "yes"]
    approve.offer((_DEFAULT, *modes))


def sandbox_field() -> Choice:
    return Choice("Sandbox", (_DEFAULT, "yes", "no"))


def sandbox_option(field: Choice) -> dict[str, Any]:
    return {} if field.value == _DEFAULT else {"sandbox": field.value == "yes"}


def place_fields(state: DashboardState) -> tuple[Field, Choice]:
    """The repository and the host of a new session, among those that this device may control."""
    snapshots = state.board.snapshots
    hosts = [host for host, each in snapshots.items() if not each.control_refusal] or [*snapshots]
    near = None if state.folder else state.board.selected
    near = near if near and near.host in hosts else None
    repo = (near.session.repo if near else state.folder) or ""
    host = Choice("Host", hosts, near.host if near else None)
    return Field("Repository", repo, "the path of a git repository"), host


def show_started(state: DashboardState, host: str, dialog: Dialog, session: Session) -> None:
    if state.dialog is dialog:  # Otherwise the person has moved on.
        state.board.set_filter("")
        state.board.select_when_listed((host, session.id))
    state.close(dialog)
    if session.cluster:
        state.say(start_text(session), "yellow" if session.stage == "placement" else "green")
    else:
        state.say(f"Started {session.name} from {session.base}.")


def attached(files: Field) -> dict[str, Any]:
    """Reads the files, off the UI thread. A host with an older release refuses the option."""
    return {"attachments": uploads_in(files.value)} if files.typed else {}


def offer_trust(
    state: DashboardState, host: str, repo: str | None, back: Dialog, retry: Callable[[], None]
) -> None:
    """Asks whether to trust a repository's commands.

    It then returns to the dialog `back`, and calls `retry` if they were trusted.
    """

    def show(settings: RepoSettings | None) -> None:
        if settings is None:
            state.close(dialog)
            return

        def body(canvas: Canvas) -> list[Text]:
            warning = canvas.text("These run as you, unasked.", "yellow")
            return canvas.rows(settings_text(canvas, settings)) + warning

        def trust() -> None:
            state.call_from(dialog, "Trusting…", host, lambda c: c.trust(settings), go_on)

        dialog.show(body, {"T": ("trust them and go on (Shift-T)", trust)})

    def go_on(_: RepoSettings) -> None:
        if state.dialog is dialog:
            state.close(dialog)
            retry()

    dialog = Dialog(f"Trust the set-up of {os.path.basename(repo or '') or 'this repository'}?")
    dialog.on_close = partial(state.open, back)
    state.open(dialog)
    state.call_from(dialog, "Reading…", host, lambda c: c.repo_settings(repo=repo), show)


def follow_up(state: DashboardState, entry: Entry, draft: str = "") -> None:
    def submit() -> None:
        if not text.typed:
            form.focus = 0
        else:
            said, delivery = text.value, cast(Delivery, how.value)
            state.call_from(
                form,
                "Sending…",
                entry.host,
                lambda c: c.send(entry.session.id, said, delivery=delivery, **attached(files)),
                lambda _: state.close(form),
            )

    text, how = Field("Message", draft), Choice("Delivery", ("queue", "steer", "interrupt"))
    files = Field("Attach", hint=_ATTACH_HINT)
    is_in_turn = entry.session.status in ("running", "waiting")
    fields = [text, *[how] * is_in_turn, files]
    form = Form(f"Follow-up for {state.name_of(entry)}", fields, "send", submit)
    state.open(form)


def interrupt(state: DashboardState, entry: Entry) -> None:
    state.call(entry.host, lambda c: c.interrupt(entry.session.id), partial(_report, state))


def kill(state: DashboardState, entry: Entry) -> None:
    def go() -> None:
        state.close(dialog)
        state.call(entry.host, lambda c: c.kill(entry.session.id), partial(_report, state))

    body = words("Its processes end. Its files and conversation stay, and r brings it back.")
    dialog = Dialog(f"Kill {state.name_of(entry)}?", body, {"enter": ("kill", go)})
    state.open(dialog)


def resume(state: DashboardState, entry: Entry) -> None:
    if entry.session.over_budget:
        ask_budget(state, entry)
    else:
        state.call(entry.host, lambda c: c.resume(entry.session.id), partial(_report, state))


def ask_budget(state: DashboardState, entry: Entry, owner: Session | None = None) -> None:
    """`owner` is the session above it that has the budget, if that is shared."""

    def submit() -> None:
        try:
            dollars = float(usd.value.strip().removeprefix("$")) if usd.value.strip() else None
            count = int(tokens.value.replace(",", "")) if tokens.value.strip() else None
        except ValueError:
            fix = "type dollars as 12.50, and tokens as 2000000"
            form.error = NucleicError("bad_argument", "That is not a number.", fix)
            return
        prefix = "day_budget" if is_for_day else "budget"
        budget: dict[str, Any] = {f"{prefix}_usd": dollars, f"{prefix}_tokens": count}

        def work(client: Client) -> Session:
            if owner is None:
                return client.resume(s.id, **budget)
            client.resume(owner.id, **budget)
            return client.resume(s.id)

        state.call_from(form, "Resuming…", entry.host, work, done)

    def done(session: Session) -> None:
        state.close(form)
        _report(state, session)

    s, is_for_day = entry.session, entry.session.over_budget == "day"
    usd, tokens = (Field(unit, hint="as it is") for unit in ("Dollars", "Tokens"))
    whose = "today, for all sessions" if is_for_day else "this session"
    whose = f"{owner.name} and all its children" if owner else whose
    body = words(f"It stopped, because {s.reason}. Give a new total for {whose}.")
    name = state.name_of(Entry(entry.host, owner or s))
    form = Form(f"A new budget for {name}", [usd, tokens], "resume", submit, body)
    state.open(form)


def open_agent(state: DashboardState, entry: Entry) -> None:
    def visit() -> None:
        state.call(entry.host, lambda c: c.open(entry.session.id), partial(_report, state)).join()

    if entry.session.cluster:
        state.say("It is on the cluster, so its agent cannot use this terminal.", "yellow")
    else:
        state.shell.lend_terminal(visit)


def _report(state: DashboardState, session: Session) -> None:
    state.say(f"{session.name} is {session.status}.")
