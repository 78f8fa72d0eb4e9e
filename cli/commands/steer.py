"""`nucleic send`, `unsend`, `interrupt`, `kill` and `resume`."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal

import click

from nucleic.api import Upload
from nucleic.cli import interruptions
from nucleic.cli.arguments.options import attach_option, budget_options
from nucleic.cli.arguments.prompts import read_prompt
from nucleic.cli.interrupted_workflows import name_interrupted_workflows
from nucleic.cli.invocation import Invocation, Standing, json_option
from nucleic.cli.output.spinner import spinning
from nucleic.cli.turns import say_why_not_idle, see_through
from nucleic.cli.views.sessions import status_line
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.info import Session
from nucleic.core.text.display import counted

EXAMPLES = {
    "send": (
        'nucleic send parser "add a test for it"',
        'nucleic send parser "leave the lexer alone" --steer',
        'nucleic send parser "this is what I see" --attach screenshot.png',
    ),
    "unsend": ("nucleic unsend parser",),
    "interrupt": ("nucleic interrupt parser",),
    "kill": ("nucleic kill parser docs", "nucleic kill --all"),
    "resume": ("nucleic resume --interrupted", "nucleic resume parser --budget-usd 10"),
}

_AT_ONCE_MAX = 16


@click.command()
@click.argument("session")
@click.argument("text")
@click.option("--steer", is_flag=True, help="Add the text to the running turn.")
@click.option("--interrupt", "interrupts", is_flag=True, help="End the running turn first.")
@attach_option
@click.option("--wait", "waits", is_flag=True, help="Wait for the reply, as `run` does.")
@json_option
@click.pass_obj
def send(
    call: Invocation,
    session: str,
    text: str,
    steer: bool,
    interrupts: bool,
    attachments: tuple[str, ...],
    waits: bool,
) -> int:
    """Send a follow-up. It is queued behind the running turn.

    A TEXT of - is read from stdin.
    """
    if steer and interrupts:
        raise click.UsageError("Give --steer or --interrupt, not both.")
    delivery: Literal["queue", "steer", "interrupt"]
    delivery = "steer" if steer else "interrupt" if interrupts else "queue"
    session = call.resolve(session)
    text = read_prompt(call, text)
    uploads = tuple(map(Upload.from_file, attachments))
    before = call.client.session(session, brief=True)
    call.standing = interruptions.of_send(before.name)
    after = call.client.send(session, text, delivery=delivery, attachments=uploads)
    call.standing = Standing("The follow-up was sent.", f"see with: nucleic logs {after.name} -f")
    if waits:
        return see_through(call, after, before)
    _print(call, after)
    if after.status in ("limited", "waiting"):
        call.tell("The follow-up is queued, but cannot start yet.")
        say_why_not_idle(call, after)
    return Exit.DONE


@click.command()
@click.argument("session")
@json_option
@click.pass_obj
def unsend(call: Invocation, session: str) -> None:
    """Withdraw a session's queued prompts, and print them.

    A prompt that the agent has been given cannot be withdrawn; `interrupt` ends its turn.
    """
    session = call.resolve(session)
    withdrawn = call.client.unsend(session)
    if call.as_json:
        call.out.json(call.client.session(session).to_dict() | {"withdrawn": withdrawn})
    elif withdrawn:
        call.tell(f"Withdrew {counted(len(withdrawn), 'prompt')}:")
        call.out.line(call.out.paint("\n\n".join(withdrawn)))
    else:
        call.tell("No prompt was queued, so nothing was changed.")


@click.command()
@click.argument("session")
@json_option
@click.pass_obj
def interrupt(call: Invocation, session: str) -> None:
    """End the running turn, and hold back queued prompts.

    The session continues after the next `send` or `resume`.
    """
    with spinning(call.err, lambda: "Interrupting"):
        after = call.client.interrupt(call.resolve(session))
    _print(call, after)


@click.command()
@click.argument("sessions", nargs=-1, metavar="[SESSION]...")
@click.option("--all", "everything", is_flag=True, help="Kill every session that is not stopped.")
@json_option
@click.pass_obj
def kill(call: Invocation, sessions: tuple[str, ...], everything: bool) -> int:
    """End sessions' processes. Their work is kept."""
    _require_one(sessions, everything, "--all")
    ids = call.resolve_all(sessions) or [
        session.id for session in call.client.sessions() if _may_have_processes(session)
    ]
    return _for_each(call, ids, call.client.kill, "Stopping")


@click.command()
@click.argument("sessions", nargs=-1, metavar="[SESSION]...")
@click.option("--interrupted", is_flag=True, help="Resume every interrupted session.")
@budget_options
@click.option(
    "--day-budget-usd",
    type=float,
    metavar="X",
    help="Set today's budget for all sessions, in dollars.",
)
@click.option(
    "--day-budget-tokens",
    type=int,
    metavar="N",
    help="Set today's budget for all sessions, in tokens.",
)
@json_option
@click.pass_obj
def resume(
    call: Invocation, /, sessions: tuple[str, ...], interrupted: bool, **budgets: Any
) -> int:
    """Continue stopped, interrupted, limited or failed sessions.

    A new budget replaces the old one. It is a total, so it includes what was already spent.
    """
    _require_one(sessions, interrupted, "--interrupted")
    ids = call.resolve_all(sessions) or [s.id for s in call.client.sessions(status="interrupted")]
    code = _for_each(call, ids, lambda session: call.client.resume(session, **budgets), "Resuming")
    if interrupted and not call.as_json:
        name_interrupted_workflows(call)
    return code


def _may_have_processes(session: Session) -> bool:
    return session.status != "stopped" and session.health != "damaged"


def _require_one(sessions: tuple[str, ...], flag_is_set: bool, flag: str) -> None:
    if bool(sessions) == flag_is_set:
        raise click.UsageError(f"Name one or more sessions, or give {flag} alone.")


def _print(call: Invocation, session: Session) -> None:
    if call.as_json:
        call.out.json(session.to_dict())
    else:
        call.out.line(status_line(call.out, session))


def _for_each(call: Invocation, ids: list[str], act: Callable[[str], Session], doing: str) -> int:
    """All at once. One that fails does not hold up the others."""
    with spinning(call.err, lambda: doing), ThreadPoolExecutor(_AT_ONCE_MAX) as pool:
        outcomes = [pool.submit(act, session) for session in ids]
    done, code = [], int(Exit.DONE)
    for outcome in outcomes:
        try:
            done.append(outcome.result())
        except NucleicError as error:
            code = max(code, call.report(error))
    if call.as_json:
        call.out.json([session.to_dict() for session in done])
    else:
        call.out.write("".join(status_line(call.out, session) + "\n" for session in done))
    if not ids:
        call.tell("No session matches, so nothing was changed.")
    return code
