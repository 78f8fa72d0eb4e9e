"""`nucleic diff`, `nucleic rewind` and `nucleic conflicts`."""

import os

import click

from nucleic.api import Diff, NucleicError
from nucleic.cli.arguments.options import all_files_option
from nucleic.cli.arguments.parsing import PassesArgumentsOn, sort_words
from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.looking import note_diff_shown
from nucleic.cli.output.pager import page
from nucleic.cli.placed_sessions import last_seen, left_out_notice, require_files_here
from nucleic.cli.views import diffs
from nucleic.core.advice import Advice, NextCommand

EXAMPLES = {
    "diff": (
        "nucleic diff parser --stat",
        "nucleic diff parser --turn 2",
        "nucleic diff parser --unseen -- src",
    ),
    "rewind": ("nucleic rewind parser --turn 1", "nucleic rewind parser --undo"),
    "conflicts": ("nucleic conflicts --repo .",),
}


class _TakesPaths(PassesArgumentsOn):
    """Only what follows `--` is a path, since a second name is another session."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = sort_words(self, args)
        paths, words.rest = words.rest, []
        if not words.operands:  # As in: diff -- SESSION
            words.operands, paths = paths, []
        rest = click.Command.parse_args(self, ctx, words.for_click())
        ctx.params["paths"] = paths
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*click.Command.collect_usage_pieces(self, ctx), "[-- PATH...]"]


@click.command(cls=_TakesPaths)
@click.argument("session")
@click.argument("other", required=False)
@click.option("--stat", is_flag=True, help="List only the files and their line counts.")
@click.option(
    "--turn", type=click.IntRange(0), metavar="N", help="Show only what this turn changed."
)
@click.option("--unseen", is_flag=True, help="Show only what changed since you last saw the diff.")
@click.option("--edit", is_flag=True, help="Open the changed files in $VISUAL or $EDITOR instead.")
@json_option
@click.pass_obj
def diff(
    call: Invocation,
    session: str,
    other: str | None,
    stat: bool,
    turn: int | None,
    unseen: bool,
    edit: bool,
    paths: list[str],
) -> None:
    """Show a session's changes, committed or not.

    With OTHER, shows how that session's files differ from SESSION's. Each PATH is a file, a folder
    or a glob, from the top of the worktree. Piped, the diff is a patch that `git apply` takes.
    """
    if edit and (stat or other is not None or call.as_json or call.host is not None):
        raise click.UsageError(
            "--edit opens one session's files on this machine, so it takes no OTHER, --stat, "
            "--json or --host.",
            click.get_current_context(),
        )
    session, other = call.resolve(session), None if other is None else _other(call, session, other)
    if edit and (placed := last_seen(call, session)):
        require_files_here(placed)
    for_eyes = call.out.is_terminal and not call.as_json
    found = call.client.diff(
        session,
        other,
        turn=turn,
        patch=not (stat or edit),
        binary=not for_eyes,
        unseen=unseen,
        paths=tuple(paths),
    )
    if call.as_json:
        call.out.json(found.to_dict())
    elif not found.files:
        call.tell("No changes since you last looked." if unseen else "No changes.")
    elif edit:
        _edit(call, session, found)
    elif found.patch is None:
        page(
            call.out, diffs.stat(call.out, found), call.client.pager(session) if for_eyes else None
        )
    elif for_eyes:
        page(call.out, diffs.patch(call.out, found.patch), call.client.pager(session))
    else:
        call.out.write(os.fsencode(found.patch))
    note_diff_shown(call, session, found, with_files=found.patch is not None)


def _other(call: Invocation, session: str, other: str) -> str:
    try:
        return call.resolve(other)
    except NucleicError as error:
        if error.code != "unknown_session" or not {"/", ".", "*"} & set(other):
            raise
        name = call.client.session(session, brief=True).name
        fix = Advice("put a path after --, as in: ", NextCommand("diff", name, "--", other))
        raise NucleicError(error.code, error.message, call.for_host(fix)) from None


def _edit(call: Invocation, session: str, found: Diff) -> None:
    from nucleic.cli.commands.show import worktree_of
    from nucleic.cli.editor import open_in_editor

    open_in_editor(worktree_of(call, session), [file.path for file in found.files])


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
    if notice := left_out_notice(call, "conflicts", with_removed=False):
        hear(notice)
    if call.as_json:
        call.out.json([conflict.to_dict() for conflict in found])
    elif found:
        command_for_all = None if all_files else call.for_host("nucleic conflicts --all-files")
        call.out.line(diffs.conflicts(call.out, found, command_for_all))
    else:
        call.out.line("No conflicts among the rest." if unchecked else "No conflicts.")
