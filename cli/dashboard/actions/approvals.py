"""The keys of the approval bar. Each action is bound to the request that was on screen."""

import json
from collections.abc import Callable
from functools import partial

from nucleic.api import Client, NucleicError
from nucleic.cli.dashboard.actions.dialogs import Dialog, Form, Offer
from nucleic.cli.dashboard.actions.fields import Field
from nucleic.cli.dashboard.drawing import approval_bar
from nucleic.cli.dashboard.model.hosts import Request
from nucleic.cli.dashboard.model.state import DashboardState
from nucleic.cli.live.asking import chosen
from nucleic.cli.views.requests import request_title
from nucleic.core.text.display import one_line, revealed

KEYS = frozenset("yatenwsv123456789")

Work = Callable[[Client], object]


def press(state: DashboardState, key: str, typed_at: float) -> None:
    inbox = state.inbox
    if (request := inbox.current) is None:
        hint = "Space shows the next." if inbox.waiting else "c starts a session, and ? is help."
        state.say(f"No request is in the bar. {hint}", "dim")
    elif key == "v":
        _read(state, request)
    elif not inbox.takes_key(typed_at):
        state.say("This request has only just appeared, so that key was ignored.", "yellow")
    elif key.isdigit():
        if choice := approval_bar.quick_choices(request.approval)[int(key) - 1 : int(key)]:
            _send(state, request, "Answered", lambda c: c.answer(request.approval.id, *choice))
    elif key in approval_bar.offers(request):
        # If the bar cuts a request short, show all of it before allowing: the hidden end of a
        # command, or of a rule to save, matters as much as the rest.
        approval = request.approval
        may_be_skimmed = approval.command is None and bool(approval.diff or approval.plan)
        if inbox.is_cut and (key == "a" or (key == "y" and not may_be_skimmed)):
            _read(state, request, key)
        elif key in "ya" and approval_bar.needs_second_key(request.approval):
            inbox.to_confirm = key
        else:
            _act(state, request, key)


def confirm(state: DashboardState, key: str) -> None:
    first, state.inbox.to_confirm = state.inbox.to_confirm, None
    if key == approval_bar.CONFIRM_KEY and first and state.inbox.current:
        _act(state, state.inbox.current, first)


def show_next(state: DashboardState) -> None:
    state.inbox.show_next()
    _select_asker(state)


def _select_asker(state: DashboardState) -> None:
    if state.inbox.current:
        state.board.select(state.inbox.current.session)


def _act(state: DashboardState, request: Request, key: str) -> None:
    id = request.approval.id
    answers: dict[str, tuple[str, Work]] = {
        "y": ("Allowed", lambda client: client.approve(id)),
        "a": ("Allowed always", lambda client: client.approve_always(id)),
        "n": ("Denied", lambda client: client.deny(id)),
        "s": ("Denied and stopped", lambda client: client.deny(id, stop=True)),
    }
    if key in answers:
        _send(state, request, *answers[key])
    else:
        {"t": _ask_answers, "w": _ask_why, "e": _edit}[key](state, request)


def _send(state: DashboardState, request: Request, verb: str, work: Work) -> None:
    """Sends an answer, and shows the next request at once. If it fails, the request comes back."""

    def failed(error: NucleicError) -> None:
        if error.code != "already_answered":
            state.inbox.answer_failed(request)
        state.complain(error)

    approval = request.approval
    summary = approval.summary.removeprefix(f"{request.worktree}/")[:200]
    said = f"{verb} for {approval.session_name}: {one_line(revealed(summary), 40)}"
    if state.dialog:
        state.close(state.dialog)
    state.inbox.answering(request)
    _select_asker(state)
    state.call(request.host, work, lambda _: state.say(said), failed)


def _read(state: DashboardState, request: Request, first_key: str | None = None) -> None:
    """Opens the whole request for reading.

    `first_key` is the key that was pressed to allow it. Allowing then takes a different key, so
    that a double tap cannot skip the reading.
    """

    def await_second(key: str) -> None:
        second = (
            f"{approval_bar.offers(request)[key]} (Shift-Y)",
            partial(_act, state, request, key),
        )
        reader.offers = {approval_bar.CONFIRM_KEY: second} | {
            k: offers[k] for k in offers if k not in "ya"
        }

    def choose(key: str) -> None:
        if key in "ya" and approval_bar.needs_second_key(request.approval):
            await_second(key)
        else:
            _act(state, request, key)

    offers: dict[str, Offer] = {
        key: (words, partial(choose, key)) for key, words in approval_bar.offers(request).items()
    }
    reader = Dialog(_title(request), partial(approval_bar.whole, request), offers, is_full=True)
    if first_key:
        await_second(first_key)
    state.open(reader)


def _form(
    state: DashboardState,
    request: Request,
    fields: list[Field],
    verb: str,
    submit: Callable[[], None],
) -> Form:
    form = Form(_title(request), fields, verb, submit, partial(approval_bar.whole, request))
    state.open(form)
    return form


def _ask_why(state: DashboardState, request: Request) -> None:
    def submit() -> None:
        message = why.value.strip() or None
        _send(state, request, "Denied", lambda c: c.deny(request.approval.id, message=message))

    why = Field("Why", hint="what the agent should do instead")
    _form(state, request, [why], "deny", submit)


def _ask_answers(state: DashboardState, request: Request) -> None:
    def submit() -> None:
        typed = [field.value.strip() for field in fields]
        if "" in typed:
            form.focus = typed.index("")
            return
        pairs = zip(typed, questions, strict=False)
        answers = [chosen(line, q["choices"], q["multiple"]) for line, q in pairs] or typed
        _send(state, request, "Answered", lambda c: c.answer(request.approval.id, *answers))

    questions = request.approval.questions
    labels = [f"Answer {n}" for n, _ in enumerate(questions, 1)] if questions[1:] else ["Answer"]
    fields = [Field(label, hint="a number, or your own words") for label in labels]
    form = _form(state, request, fields, "answer", submit)


def _edit(state: DashboardState, request: Request) -> None:
    def submit() -> None:
        try:
            new = given | {"command": field.value} if is_command else json.loads(field.value)
        except (ValueError, RecursionError) as error:
            form.error = NucleicError("bad_input", f"That is not JSON: {error}.", "fix it")
            return
        if not isinstance(new, dict):
            form.error = NucleicError("bad_input", "The input must be a JSON object.", "fix it")
            return
        _send(state, request, "Edited and allowed", lambda c: c.approve(approval.id, input=new))

    approval, given = request.approval, request.approval.input
    is_command = approval.command is not None and given.get("command") == approval.command
    text = given["command"] if is_command else json.dumps(given, indent=2, ensure_ascii=False)
    field = Field("Command" if is_command else "Input", text)
    form = _form(state, request, [field], "allow this instead", submit)


def _title(request: Request) -> str:
    return f"{approval_bar.label(request.approval)} · {request_title(request.approval)}"
