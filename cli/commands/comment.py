"""`nucleic comment`."""

import re

import click

from nucleic.api import Comment
from nucleic.cli.arguments.prompts import read_prompt
from nucleic.cli.invocation import Invocation, Standing, json_option
from nucleic.cli.views import diffs

EXAMPLES = {
    "comment": (
        'nucleic comment parser src/lexer.py:40-44 "This loop never ends on an empty file."',
        "nucleic comment parser --list",
        "nucleic comment parser --send",
    )
}

_PLACE = re.compile(r"(.+):([0-9]{1,9})(?:-([0-9]{1,9}))?", re.DOTALL)


@click.command()
@click.argument("session")
@click.argument("place", required=False, metavar="[FILE:LINE[-LINE]]")
@click.argument("text", required=False)
@click.option(
    "--removed", is_flag=True, help="The lines are removed ones, numbered as in the old file."
)
@click.option("--list", "wants_list", is_flag=True, help="List the comments that are not sent yet.")
@click.option("--drop", type=click.IntRange(1), metavar="N", help="Delete comment N.")
@click.option("--send", is_flag=True, help="Send all the comments to the agent, as one follow-up.")
@json_option
@click.pass_obj
def comment(
    call: Invocation,
    session: str,
    place: str | None,
    text: str | None,
    removed: bool,
    wants_list: bool,
    drop: int | None,
    send: bool,
) -> None:
    """Comment on lines of a session's work, and send the comments.

    Comments are gathered until --send, which quotes the lines that each was made on. FILE is a path
    from the top of the worktree, as `diff` shows it. A TEXT of - is read from stdin.
    """
    context = click.get_current_context()
    if [place is not None or removed, wants_list, drop is not None, send].count(True) != 1:
        context.fail("Give one of FILE:LINE TEXT, --list, --drop N and --send.")
    session = call.resolve(session)
    name = call.client.session(session, brief=True).name
    call.standing = Standing(
        "No comment is lost, and none will be sent twice.",
        f"see those that are not sent with: nucleic comment {name} --list",
    )
    if wants_list:
        _list(call, name, call.client.comments(session))
    elif send:
        sent = call.client.send_comments(session)
        done = f"Sent {diffs.comment_count(len(sent))} to {name}."
        _say(call, [each.to_dict() for each in sent], done if sent else "No comments to send.")
    elif drop is not None:
        dropped = call.client.drop_comment(session, drop)
        _say(call, dropped.to_dict(), f"Dropped comment {drop}, on {diffs.place(dropped)}.")
    elif text is None or (match := _PLACE.fullmatch(place or "")) is None:
        context.fail('Give the lines and the text, as in: src/app.py:12-14 "Why is this needed?"')
    else:
        path, first, last = match[1], int(match[2]), int(match[3] or match[2])
        made = call.client.add_comment(
            session, path, first, read_prompt(call, text), end_line=last, removed=removed
        )
        _say(call, made.to_dict(), f"Kept comment {made.id}, on {diffs.place(made)}.")
        call.tell(f"Send the comments with: nucleic comment {name} --send")


def _list(call: Invocation, name: str, found: list[Comment]) -> None:
    if call.as_json:
        call.out.json([each.to_dict() for each in found])
    elif found:
        call.out.line(diffs.comments(call.out, found))
        call.tell(f"Send the comments with: nucleic comment {name} --send")
    else:
        call.tell(f'No comments. Add one with: nucleic comment {name} FILE:LINE "TEXT"')


def _say(call: Invocation, data: object, text: str) -> None:
    if call.as_json:
        call.out.json(data)
    else:
        call.out.line(call.out.paint(text))
