"""Flags that several commands share."""

import math
from collections.abc import Callable

import click

from nucleic.core.risk import MODES, ON_ASKS

approve_option = click.option(
    "--approve",
    type=click.Choice(MODES),
    help="What needs no approval: reads (ask), also edits (edits), also commands and the "
    "network (auto), or every command and edit (all, which needs a sandbox).",
)
sandbox_option = click.option(
    "--sandbox/--no-sandbox",
    default=None,
    help="Confine the agent to its worktree and the allowed hosts. Default: as config.toml says.",
)
on_ask_option = click.option(
    "--on-ask",
    type=click.Choice(ON_ASKS),
    help="Whether a request waits for you (wait) or is refused at once (deny).",
)
attach_option = click.option(
    "--attach",
    "attachments",
    multiple=True,
    metavar="FILE",
    help="Give the agent an image, a PDF or a text file. Repeat it for more.",
)
detach_option = click.option(
    "-d", "--detach", is_flag=True, help="Print the session's id and return."
)
all_files_option = click.option(
    "--all-files", is_flag=True, help="List every file, however many there are."
)
repo_option = click.option(
    "--repo", metavar="PATH", help="The repository. Default: the current folder."
)


def _checked_timeout(_context: object, _option: object, seconds: float | None) -> float | None:
    if seconds is not None and (seconds < 0 or math.isnan(seconds)):
        raise click.BadParameter("it takes 0 or more seconds.", param_hint="--timeout")
    return seconds


timeout_option = click.option(
    "--timeout",
    type=float,
    metavar="SECONDS",
    callback=_checked_timeout,
    help="Give up after this long, and exit with 124.",
)


def judging_options(command: Callable[..., int]) -> Callable[..., int]:
    check = click.option(
        "--check", metavar="COMMAND", help="Check the work with this, not the repository's check."
    )
    review = click.option("--review", metavar="AGENT", help="Have this agent review the work.")
    rounds = click.option(
        "--rounds", type=int, metavar="N", help="The most turns that it gets to pass. Default: 3."
    )
    return check(review(rounds(command)))


def budget_options(command: Callable[..., int]) -> Callable[..., int]:
    usd = click.option(
        "--budget-usd", type=float, metavar="X", help="Stop the session at this cost."
    )
    tokens = click.option(
        "--budget-tokens",
        type=int,
        metavar="N",
        help="Stop the session at this many tokens, counting input and output.",
    )
    return usd(tokens(command))
