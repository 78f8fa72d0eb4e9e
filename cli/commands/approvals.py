"""`nucleic approvals`, `approve`, `deny` and `answer`."""

import json
from typing import Any

import click

from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.views.requests import request_card
from nucleic.cli.views.rules import rule_line
from nucleic.cli.views.sessions import commands_for

EXAMPLES = {
    "approvals": ("nucleic approvals", "nucleic approvals parser --json"),
    "approve": ("nucleic approve k3f9ab-2", "nucleic approve k3f9ab-2 --always"),
    "deny": ('nucleic deny k3f9ab-2 -m "use the staging database"',),
    "answer": ('nucleic answer k3f9ab-3 "PostgreSQL"',),
}


@click.command()
@click.argument("session", required=False)
@json_option
@click.pass_obj
def approvals(call: Invocation, session: str | None) -> None:
    """Show the requests that wait for you, oldest first."""
    requests = call.client.approvals(None if session is None else call.resolve(session))
    if call.as_json:
        call.out.json([request.to_dict() for request in requests])
    elif not requests:
        call.tell("Nothing is waiting for you.")
    else:
        cards = (
            f"{request_card(call.out, r)}\n  {call.out.paint(call.for_host(commands_for(r)))}"
            for r in requests
        )
        call.out.line("\n\n".join(cards))


@click.command()
@click.argument("approval", metavar="ID")
@click.option("--input", "changed", metavar="JSON", help="Run the tool with this input instead.")
@click.option("--always", is_flag=True, help="Also save a rule for calls like this one.")
@click.option(
    "--scope",
    type=click.Choice(["session", "repo", "everywhere"]),
    help="Where the saved rule applies. Default: repo.",
)
@json_option
@click.pass_obj
def approve(call: Invocation, approval: str, changed: str | None, always: bool, scope: Any) -> None:
    """Allow a request."""
    if (always and changed is not None) or (scope and not always):
        raise click.UsageError("--scope goes with --always, and --input does not.")
    if not always:
        call.client.approve(approval, input=None if changed is None else _json_object(changed))
        _confirm(call, approval, "allow", "Allowed")
        return
    saved = call.client.approve_always(approval, scope=scope or "repo")
    _confirm(call, approval, "allow", "Allowed", rules=[rule.to_dict() for rule in saved])
    if not call.as_json:
        call.out.line("\n".join(rule_line(call.out, "Saved", rule) for rule in saved))


@click.command()
@click.argument("approval", metavar="ID")
@click.option("-m", "--message", metavar="TEXT", help="Tell the agent why, or what to do instead.")
@click.option("--stop", is_flag=True, help="Also end the agent's turn.")
@json_option
@click.pass_obj
def deny(call: Invocation, approval: str, message: str | None, stop: bool) -> None:
    """Refuse a request."""
    call.client.deny(approval, message=message, stop=stop)
    _confirm(call, approval, "deny", "Denied")


@click.command()
@click.argument("approval", metavar="ID")
@click.argument("answers", nargs=-1, required=True, metavar="ANSWER...")
@json_option
@click.pass_obj
def answer(call: Invocation, approval: str, answers: tuple[str, ...]) -> None:
    """Answer an agent's questions, with one argument for each."""
    call.client.answer(approval, *answers)
    _confirm(call, approval, "allow", "Answered")


def _json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (RecursionError, ValueError) as error:
        raise click.BadParameter(f"it is not JSON: {error}.", param_hint="--input") from None
    if not isinstance(value, dict):
        message = 'it must be a JSON object, such as {"command": "ls"}.'
        raise click.BadParameter(message, param_hint="--input")
    return value


def _confirm(call: Invocation, approval: str, decision: str, done: str, **more: object) -> None:
    if call.as_json:
        call.out.json({"id": approval, "decision": decision} | more)
    else:
        call.out.line(call.out.paint(f"{done} {approval}."))
