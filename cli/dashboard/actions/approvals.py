"""What the keys of the approval bar do. Each deed is bound to the request that was on screen."""

import json
from collections.abc import Callable
from functools import partial

from nucleic.api import Client, NucleicError
from nucleic.cli.dashboard.actions.dialogs import Dialog, Form, Offer
from nucleic.cli.dashboard.actions.fields import Field
from nucleic.cli.dashboard.drawing import approval_bar
from nucleic.cli.dashboard.model.hosts import Request
from nucleic.cli.dashboard.model.state import Desk
from nucleic.cli.live.asking import chosen
from nucleic.cli.views.requests import request_title
from nucleic.core.text.display import one_line, revealed

KEYS = frozenset("yatenwsv123456789")

Work = Callable[[Client], object]


def press(desk: Desk, key: str, typed_at: float) -> None:
    inbox = desk.inbox
    if (request := inbox.current) is None:
        hint = "Space shows the next." if inbox.waiting else "c starts a session, and ? is help."
        desk.say(f"No request is in the bar. {hint}", "dim")
    elif key == "v":
        _read(desk, request)
    elif not inbox.takes_key(typed_at):
        desk.say("This request has only just appeared, so that key was ignored.", "yellow")
    elif key.isdigit():
        if choice := approval_bar.quick_choices(request.approval)[int(key) - 1 : int(key)]:
            _send(desk, request, "Answered", lambda c: c.answer(request.approval.id, *choice))
    elif key in approval_bar.offers(request):
        # The end of a command, or a rule to save, matters as much as what the bar has room for.
        approval = request.approval
        may_be_skimmed = approval.command is None and bool(approval.diff or approval.plan)
        if inbox.is_cut and (key == "a" or (key == "y" and not may_be_skimmed)):
            _read(desk, request, key)
        elif key in "ya" and approval_bar.needs_second_key(request.approval):
            inbox.to_confirm = key
        else:
            _act(desk, request, key)


def confirm(desk: Desk, key: str) -> None:
    first, desk.inbox.to_confirm = desk.inbox.to_confirm, None
    if key == approval_bar.CONFIRM_KEY and first and desk.inbox.current:
        _act(desk, desk.inbox.current, first)


def show_next(desk: Desk) -> None:
    desk.inbox.show_next()
    _select_asker(desk)


def _select_asker(desk: Desk) -> None:
    if desk.inbox.current:
        desk.board.select(desk.inbox.current.session)


def _act(desk: Desk, request: Request, key: str) -> None:
    id = request.approval.id
    answers: dict[str, tuple[str, Work]] = {
        "y": ("Allowed", lambda client: client.approve(id)),
        "a": ("Allowed always", lambda client: client.approve_always(id)),
        "n": ("Denied", lambda client: client.deny(id)),
        "s": ("Denied and stopped", lambda client: client.deny(id, stop=True)),
    }
    if key in answers:
        _send(desk, request, *answers[key])
    else:
        {"t": _ask_answers, "w": _ask_why, "e": _edit}[key](desk, request)


def _send(desk: Desk, request: Request, verb: str, work: Work) -> None:
    """The bar moves on at once. If the answer fails, the request comes back."""

    def failed(error: NucleicError) -> None:
        if error.code != "already_answered":
            desk.inbox.answer_failed(request)
        desk.complain(error)

    approval = request.approval
    summary = approval.summary.removeprefix(f"{request.worktree}/")[:200]
    said = f"{verb} for {approval.session_name}: {one_line(revealed(summary), 40)}"
    if desk.dialog:
        desk.close(desk.dialog)
    desk.inbox.answering(request)
    _select_asker(desk)
    desk.call(request.host, work, lambda _: desk.say(said), failed)


def _read(desk: Desk, request: Request, first_key: str | None = None) -> None:
    """`first_key` was meant to allow it. Tapping that twice must not skip the reading."""

    def await_second(key: str) -> None:
        second = f"{approval_bar.offers(request)[key]} (Shift-Y)", partial(_act, desk, request, key)
        reader.offers = {approval_bar.CONFIRM_KEY: second} | {
            k: offers[k] for k in offers if k not in "ya"
        }

    def choose(key: str) -> None:
        if key in "ya" and approval_bar.needs_second_key(request.approval):
            await_second(key)
        else:
            _act(desk, request, key)

    offers: dict[str, Offer] = {
        key: (words, partial(choose, key)) for key, words in approval_bar.offers(request).items()
    }
    reader = Dialog(_title(request), partial(approval_bar.whole, request), offers, is_full=True)
    if first_key:
        await_second(first_key)
    desk.open(reader)


def _form(
    desk: Desk, request: Request, fields: list[Field], verb: str, submit: Callable[[], None]
) -> Form:
    form = Form(_title(request), fields, verb, submit, partial(approval_bar.whole, request))
    desk.open(form)
    return form


def _ask_why(desk: Desk, request: Request) -> None:
    def submit() -> None:
        message = why.value.strip() or None
        _send(desk, request, "Denied", lambda c: c.deny(request.approval.id, message=message))

    why = Field("Why", hint="what the agent should do instead")
    _form(desk, request, [why], "deny", submit)


def _ask_answers(desk: Desk, request: Request) -> None:
    def submit() -> None:
        typed = [field.value.strip() for field in fields]
        if "" in typed:
            form.focus = typed.index("")
            return
        pairs = zip(typed, questions, strict=False)
        answers = [chosen(line, q["choices"], q["multiple"]) for line, q in pairs] or typed
        _send(desk, request, "Answered", lambda c: c.answer(request.approval.id, *answers))

    questions = request.approval.questions
    labels = [f"Answer {n}" for n, _ in enumerate(questions, 1)] if questions[1:] else ["Answer"]
    fields = [Field(label, hint="a number, or your own words") for label in labels]
    form = _form(desk, request, fields, "answer", submit)


def _edit(desk: Desk, request: Request) -> None:
    def submit() -> None:
        try:
            new = given | {"command": field.value} if is_command else json.loads(field.value)
        except (ValueError, RecursionError) as error:
            form.error = NucleicError("bad_input", f"That is not JSON: {error}.", "mend it")
            return
        if not isinstance(new, dict):
            form.error = NucleicError("bad_input", "The input must be a JSON object.", "mend it")
            return
        _send(desk, request, "Edited and allowed", lambda c: c.approve(approval.id, input=new))

    approval, given = request.approval, request.approval.input
    is_command = approval.command is not None and given.get("command") == approval.command
    text = given["command"] if is_command else json.dumps(given, indent=2, ensure_ascii=False)
    field = Field("Command" if is_command else "Input", text)
    form = _form(desk, request, [field], "allow this instead", submit)


def _title(request: Request) -> str:
    return f"{approval_bar.label(request.approval)} · {request_title(request.approval)}"
