"""`nucleic import`, `nucleic fork` and `nucleic handoff`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import click

from nucleic.api import Conversation
from nucleic.cli.arguments.options import approve_option, detach_option, sandbox_option
from nucleic.cli.arguments.prompts import read_prompt
from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.new_sessions import start_session
from nucleic.cli.output.screen import Screen
from nucleic.cli.output.spinner import spinning
from nucleic.cli.placed_sessions import last_seen
from nucleic.cli.turns import see_through
from nucleic.cli.views import labels
from nucleic.cli.views.sessions import status_line
from nucleic.cli.views.table import Column, table
from nucleic.core.errors import Exit

EXAMPLES = {
    "import": ("nucleic import", "nucleic import 8ea37b4c --name parser"),
    "fork": ('nucleic fork parser "try a table instead" --turn 2', "nucleic fork parser"),
    "handoff": ("nucleic handoff parser --agent codex",),
}

_name_option = click.option("--name", metavar="NAME", help="The new session's name.")
_model_option = click.option("--model", metavar="MODEL", help="The model to use.")


@click.command("import")
@click.argument("native_id", required=False)
@click.option("--agent", metavar="AGENT", help="Look only at this agent's conversations.")
@_name_option
@click.option("--group", metavar="GROUP", help="A label to list sessions by.")
@click.option("--repo", metavar="PATH", help="The repository. Default: the current folder.")
@_model_option
@sandbox_option
@approve_option
@json_option
@click.pass_obj
def import_(call: Invocation, /, native_id: str | None, **options: Any) -> int:
    """Go on with a conversation from an agent's own terminal.

    With no NATIVE_ID, lists this repository's conversations. The start of an id will do. The
    session gets a copy of the conversation and of your uncommitted work, and both stay as they are.
    """
    if native_id is not None:
        start = partial(call.client.import_conversation, native_id, **options)
        return start_session(call, start, follows=False)
    with spinning(call.err, lambda: "Asking the agents"):
        found = call.client.conversations(repo=options["repo"], agent=options["agent"])
    if call.as_json:
        call.out.json([conversation.to_dict() for conversation in found])
    elif found:
        call.out.line(_table(call.out, found))
        call.tell("Go on with one by: nucleic import ID")
    else:
        call.tell("No agent holds a conversation for this repository.")
    return Exit.DONE


@click.command()
@click.argument("session")
@click.argument("prompt", required=False)
@_name_option
@click.option("--turn", type=click.IntRange(0), metavar="N", help="Fork as it was after this turn.")
@click.option("--agent", metavar="AGENT", help="The fork's agent. Default: the same one.")
@_model_option
@detach_option
@json_option
@click.pass_obj
def fork(
    call: Invocation, /, session: str, prompt: str | None, detach: bool, **options: Any
) -> int:
    """Start a session from another's files and conversation.

    With a PROMPT it follows the work, as `run` does. Neither session can then affect the other.
    """
    session, text = call.resolve(session), "" if prompt is None else read_prompt(call, prompt)
    start = partial(call.client.fork, session, text, **options)
    follows, is_placed = bool(text) and not detach, last_seen(call, session) is not None
    return start_session(call, start, follows=follows, is_made_by_node=is_placed)


@click.command()
@click.argument("session")
@click.argument("prompt", required=False)
@click.option("--agent", required=True, metavar="AGENT", help="The agent that takes over.")
@_model_option
@click.option("--wait", "waits", is_flag=True, help="Wait for the reply, as `run` does.")
@json_option
@click.pass_obj
def handoff(
    call: Invocation, session: str, prompt: str | None, agent: str, model: str | None, waits: bool
) -> int:
    """Have another agent or account take over a session.

    It gets the same worktree and queue, and a brief. It finishes a turn that was cut off, unless
    PROMPT tells it what to do instead.
    """
    before = call.client.session(call.resolve(session), brief=True)
    text = "" if prompt is None else read_prompt(call, prompt)
    with spinning(call.err, lambda: "Handing over"):
        after = call.client.handoff(before.id, agent, text, model=model)
    when = "now" if after.busy else "with its next prompt"
    call.tell(f"{after.agent} takes over {after.name} from {before.agent} {when}.")
    if waits:
        return see_through(call, after, before)
    if call.as_json:
        call.out.json(after.to_dict())
    else:
        call.out.line(status_line(call.out, after))
    return Exit.DONE


def _table(screen: Screen, found: Sequence[Conversation]) -> str:
    return table(
        screen,
        [
            Column("ID", [each.native_id for each in found]),
            Column("AGENT", [each.agent for each in found]),
            Column("AGE", [labels.age(each.updated_at) for each in found], right=True),
            Column("TITLE", [each.title for each in found], width_min=20),
        ],
    )
