"""`nucleic diff`, `nucleic rewind` and `nucleic conflicts`."""

import os

import click

from nucleic.cli.arguments.options import all_files_option
from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.output.pager import page
from nucleic.cli.views import diffs

EXAMPLES = {
    "diff": ("nucleic diff parser --stat", "nucleic diff parser --turn 2"),
    "rewind": ("nucleic rewind parser --turn 1", "nucleic rewind parser --undo"),
    "conflicts": ("nucleic conflicts --repo .",),
}


@click.command()
@click.argument("session")
@click.argument("other", required=False)
@click.option("--stat", is_flag=True, help="List only the files and their line counts.")
@click.option(
    "--turn", type=click.IntRange(0), metavar="N", help="Show only what this turn changed."
)
@json_option
@click.pass_obj
def diff(call: Invocation, session: str, other: str | None, stat: bool, turn: int | None) -> None:
    """Show a session's changes, committed or not.

    With OTHER, shows how that session's files differ from SESSION's. Piped, it is a patch that
    `git apply` takes.
    """
    session, other = call.resolve(session), None if other is None else call.resolve(other)
    for_eyes = call.out.is_terminal and not call.as_json
    found = call.client.diff(session, other, turn=turn, patch=not stat, binary=not for_eyes)
    if call.as_json:
        call.out.json(found.to_dict())
    elif not found.files:
        call.tell("No changes.")
    elif found.patch is None:
        page(
            call.out, diffs.stat(call.out, found), call.client.pager(session) if for_eyes else None
        )
    elif for_eyes:
        page(call.out, diffs.patch(call.out, found.patch), call.client.pager(session))
    else:
        call.out.write(os.fsencode(found.patch))


@click.command()
@click.argument("session")
@click.option(
    "--turn",
    type=click.IntRange(0),
    metavar="N",
    help="The turn to go back to. Turn 0 is the start.",
)
@click.option("--undo", is_flag=True, help="Go back to the files from before the last rewind.")
@json_option
@click.pass_obj
def rewind(call: Invocation, session: str, turn: int | None, undo: bool) -> None:
    """Put a session's files back as they were after a turn.

    Commits, ignored files and the conversation stay. The agent is told with its next prompt.
    """
    if undo == (turn is not None):
        raise click.UsageError("Give either --turn N or --undo.", click.get_current_context())
    session = call.resolve(session)
    done = call.client.undo_rewind(session) if turn is None else call.client.rewind(session, turn)
    when = {None: "before the last rewind", 0: "at the start"}.get(turn, f"after turn {turn}")
    if call.as_json:
        call.out.json(done.to_dict())
    elif done.files:
        count = diffs.files(len(done.files))
        call.out.line(call.out.paint(f"{done.name} is as it was {when}: {count} changed."))
        advice = call.for_host(f"Undo this with: nucleic rewind {done.name} --undo")
        call.out.line(call.out.paint(advice))
    else:
        call.out.line(call.out.paint(f"{done.name} is already as it was {when}."))


@click.command()
@click.option("--repo", metavar="PATH", help="Include only the repository at this path.")
@all_files_option
@json_option
@click.pass_obj
def conflicts(call: Invocation, repo: str | None, all_files: bool) -> None:
    """Show which sessions conflict with each other or their target."""
    unchecked: list[str] = []

    def hear(notice: str) -> None:
        unchecked.append(notice)
        if call.as_json:  # A script must not take silence for the all-clear either.
            call.err.json(
                {"error": {"code": "not_checked", "message": notice, "fix": "nucleic doctor"}}
            )
        call.tell(notice)

    found = call.new_client(hear).conflicts(repo=repo)
    if call.as_json:
        call.out.json([conflict.to_dict() for conflict in found])
    elif found:
        command_for_all = None if all_files else call.for_host("nucleic conflicts --all-files")
        call.out.line(diffs.conflicts(call.out, found, command_for_all))
    else:
        call.out.line("No conflicts among the rest." if unchecked else "No conflicts.")
