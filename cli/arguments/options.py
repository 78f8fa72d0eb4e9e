"""Flags that several commands share."""

from collections.abc import Callable

import click

from nucleic.core.risk import MODES, ON_ASKS

approve_option = click.option(
    "--approve",
    type=click.Choice(MODES),
    help="What goes unasked: reading (ask), also edits (edits), also commands and network (auto).",
)
on_ask_option = click.option(
    "--on-ask", type=click.Choice(ON_ASKS), help="deny refuses whatever would wait for you."
)
all_files_option = click.option(
    "--all-files", is_flag=True, help="List every file, however many there are."
)


def budget_options(command: Callable[..., int]) -> Callable[..., int]:
    usd = click.option(
        "--budget-usd", type=float, metavar="X", help="Stop the session at this cost."
    )
    tokens = click.option(
        "--budget-tokens", type=int, metavar="N", help="Stop it at this many tokens, in and out."
    )
    return usd(tokens(command))
