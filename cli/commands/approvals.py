"""`nucleic approvals`, `approve`, `deny` and `answer`."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import click

from nucleic.api import Approval, NucleicError, Rule
from nucleic.cli.arguments.requests import meant_by, waiting_in
from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.live import inbox
from nucleic.cli.views.requests import request_card
from nucleic.cli.views.rules import rule_line
from nucleic.cli.views.sessions import commands_for
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit

EXAMPLES = {
    "approvals": ("nucleic approvals parser --json", "nucleic approvals --all-hosts"),
    "approve": ("nucleic approve parser", "nucleic approve k3f9ab-2 --always"),
    "deny": ('nucleic deny parser -m "use the staging database"', "nucleic deny k3f9ab-2 k3f9ab-3"),
    "answer": ('nucleic answer parser "PostgreSQL"',),
}

_requests_argument = click.argument("requests", nargs=-1, metavar="[ID|SESSION]...")


@click.command()
@click.argument("session", required=False)
@click.option("--all-hosts", is_flag=True, help="Also show the requests on every remote host.")
@json_option
@click.pass_obj
def approvals(call: Invocation, session: str | None, all_hosts: bool) -> None:
    """Show the requests that wait for you, oldest first."""
    if all_hosts:
        from nucleic.cli.all_hosts import show_everywhere

        if session is not None:
            raise click.UsageError("Give a SESSION or --all-hosts, not both.")
        show_everywhere(call, lambda c: c.approvals(), partial(_cards, call), "Nothing is waiting.")
        return
    requests = call.client.approvals(None if session is None else call.resolve(session))
    if call.as_json:
        call.out.json([request.to_dict() for request in requests])
    elif not requests:
        call.tell("Nothing is waiting for you.")
    else:
        call.out.line(_cards(call, requests, call.host))


@click.command()
@_requests_argument
@click.option("--input", "changed", metavar="JSON", help="Run the tool with this input instead.")
@click.option("--always", is_flag=True, help="Also save a rule for calls like this one.")
@click.option(
    "--scope",
    type=click.Choice(["session", "repo", "everywhere"]),
    help="Where the saved rule applies. Default: repo.",
)
@json_option
@click.pass_obj
def approve(
    call: Invocation, requests: tuple[str, ...], changed: str | None, always: bool, scope: Any
) -> int:
    """Allow requests.

    A SESSION stands for its one request. With nothing named, on a terminal, it shows each request
    and asks.
    """
    if (always and changed is not None) or (scope and not always):
        raise click.UsageError("--scope goes with --always, and --input does not.")
    if (changed is not None and len(requests) != 1) or (always and not requests):
        raise click.UsageError("Name the request that --input or --always is for.")
    if not requests:
        _require_terminal(call, "an ID or a SESSION")
        return inbox.go_through(call, call.client.approvals(), partial(inbox.ask_for_answer, call))
    edited = None if changed is None else _json_object(changed)

    def allow(approval: str) -> list[Rule] | None:
        if always:
            return call.client.approve_always(approval, scope=scope or "repo")
        call.client.approve(approval, input=edited)
        return None

    return _decide(call, requests, allow, "allow", "Allowed")


@click.command()
@_requests_argument
@click.option("-m", "--message", metavar="TEXT", help="Tell the agent why, or what to do instead.")
@click.option("--stop", is_flag=True, help="Also end the agent's turn.")
@json_option
@click.pass_obj
def deny(call: Invocation, requests: tuple[str, ...], message: str | None, stop: bool) -> int:
    """Refuse requests.

    A SESSION stands for its one request. With nothing named, on a terminal, it shows each request
    and asks.
    """

    def refuse(approval: str) -> None:
        call.client.deny(approval, message=message, stop=stop)

    if requests:
        return _decide(call, requests, refuse, "deny", "Denied")
    _require_terminal(call, "an ID or a SESSION")
    return inbox.go_through(
        call, call.client.approvals(), lambda r: inbox.ask_to_deny(call, r, partial(refuse, r.id))
    )


@click.command()
@click.argument("approval", required=False, metavar="[ID|SESSION]")
@click.argument("answers", nargs=-1, metavar="[ANSWER]...")
@json_option
@click.pass_obj
def answer(call: Invocation, approval: str | None, answers: tuple[str, ...]) -> int:
    """Answer an agent's questions, with one argument for each.

    A SESSION stands for its one request. With no ANSWER, on a terminal, it shows each question and
    asks.
    """
    if approval is not None and answers:
        return _decide(
            call, [approval], lambda id: call.client.answer(id, *answers), "allow", "Answered"
        )
    _require_terminal(call, "an ID or a SESSION, and an ANSWER to each question")
    if approval is None:
        waiting = [each for each in call.client.approvals() if each.kind == "question"]
    else:
        waiting = waiting_in(call, approval)
    return inbox.go_through(call, waiting, partial(inbox.ask_for_answer, call))


def _cards(call: Invocation, requests: Sequence[Approval], host: str | None) -> str:
    there = replace(call, host=host)
    return "\n\n".join(
        f"{request_card(call.out, r)}\n  {call.out.paint(there.for_host(commands_for(r)))}"
        for r in requests
    )


def _require_terminal(call: Invocation, needed: str) -> None:
    if not call.can_ask:
        fix = call.for_host(Advice(NextCommand("approvals"), ", to see what is waiting"))
        message = f"Give {needed}, as there is no terminal to ask on."
        raise NucleicError("usage", message, fix, Exit.USAGE)


def _decide(
    call: Invocation,
    words: Sequence[str],
    act: Callable[[str], list[Rule] | None],
    decision: str,
    done: str,
) -> int:
    """Finds every request before it answers any. `act` returns the rules that it saved."""
    meant = {found.id: found for found in [meant_by(call, word) for word in words]}
    rows, code = [], int(Exit.DONE)
    for request in meant.values():
        try:
            saved = act(request.id)
        except NucleicError as error:
            code = max(code, call.report(error))
            continue
        more = {} if saved is None else {"rules": [rule.to_dict() for rule in saved]}
        rows.append({"id": request.id, "decision": decision, **more})
        if not call.as_json:
            what = "" if request.summary is None else f" ({request.summary})"
            lines = [rule_line(call.out, "Saved", rule) for rule in saved or ()]
            call.out.line("\n".join([call.out.paint(f"{done} {request.id}{what}."), *lines]))
    if call.as_json and (rows or len(words) > 1):
        call.out.json(rows if len(words) > 1 else rows[0])
    return code


def _json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (RecursionError, ValueError) as error:
        raise click.BadParameter(f"it is not JSON: {error}.", param_hint="--input") from None
    if not isinstance(value, dict):
        message = 'it must be a JSON object, such as {"command": "ls"}.'
        raise click.BadParameter(message, param_hint="--input")
    return value
