"""Shows waiting requests one by one on a terminal, and asks about each."""

import sys
import termios
from collections.abc import Callable, Sequence

from nucleic.api import Approval, NucleicError, Rule
from nucleic.cli.invocation import Invocation
from nucleic.cli.live.asking import Asking, Submission
from nucleic.cli.views.requests import request_card
from nucleic.core.errors import Exit

# Shows one request. It returns the call that answers it, or None to leave it waiting.
Ask = Callable[[Approval], Submission | None]


def go_through(call: Invocation, requests: Sequence[Approval], ask: Ask) -> int:
    if not requests:
        call.tell("Nothing is waiting for you.")
    code = int(Exit.DONE)
    for request in requests:
        if all(each.id != request.id for each in call.client.approvals(request.session)):
            continue  # It was settled while an earlier one was on the screen.
        try:
            if (submit := ask(request)) is not None:
                submit()
            call.tell(f"{request.id} {'was answered' if submit else 'still waits'}.")
        except NucleicError as error:
            code = max(code, call.report(error))
        except EOFError:
            call.out.line("")
            break
    return code


def ask_for_answer(call: Invocation, request: Approval) -> Submission | None:
    rules = call.client.proposed_rules(request.id)
    asking = Asking(call.client, request, rules)
    shown = _card(call, request, rules)
    while line := _read(call, shown, f"{asking.hint} · Enter alone skips", asking.prompt):
        if (submit := asking.take(line)) is not None:
            return submit
        shown = ""
    return None


def ask_to_deny(call: Invocation, request: Approval, deny: Submission) -> Submission | None:
    """Nothing typed here allows, since after `deny` a person takes y to mean "yes, deny it"."""
    line = _read(call, _card(call, request), "y denies · n leaves it waiting", "Deny? [y/n] ")
    return deny if line.lower() in ("y", "yes") else None


def _card(call: Invocation, request: Approval, rules: Sequence[Rule] = ()) -> str:
    # What was typed before the request was on the screen cannot be an answer to it.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    return request_card(call.out, request, rules) + "\n"


def _read(call: Invocation, above: str, hint: str, prompt: str) -> str:
    paint = call.out.paint
    call.out.write(f"{above}{paint(hint, 'dim')}\n{paint(prompt, 'bold yellow')}")
    return input().strip()
