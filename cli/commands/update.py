"""`nucleic update`."""

from typing import Literal

import click

from nucleic.api import UpdateResult
from nucleic.cli.invocation import Invocation, Standing, json_option
from nucleic.cli.views import merges
from nucleic.core.text.display import revealed

EXAMPLES = {
    "update": ("nucleic update parser docs", "nucleic update parser --strategy rebase --fix")
}


@click.command()
@click.argument("sessions", nargs=-1, required=True, metavar="SESSION...")
@click.option(
    "--strategy",
    type=click.Choice(["merge", "rebase"]),
    default="merge",
    help="How to bring the commits in. Default: merge.",
)
@click.option("--fix", is_flag=True, help="Hand a conflict to the agent.")
@json_option
@click.pass_obj
def update(
    call: Invocation, sessions: tuple[str, ...], strategy: Literal["merge", "rebase"], fix: bool
) -> int:
    """Bring the target branch's new commits into sessions.

    Uncommitted work is kept, and the agent is told with its next prompt. A conflict changes
    nothing, and exits with 5. The other sessions are still updated.
    """
    call.standing = Standing(
        "An update may be half done, but no work is lost.", "run it again to finish"
    )
    results = call.client.update(*call.resolve_all(sessions), strategy=strategy, fix=fix)
    if call.as_json:
        call.out.json([result.to_dict() for result in results])
    else:
        for result in results:
            _report(call, result)
    return max(result.exit_code for result in results)


def _report(call: Invocation, result: UpdateResult) -> None:
    if result.exit_code == 0:
        call.out.line(call.out.paint(*merges.update_text(result)))
        return
    err = call.err
    how = "is not up to date yet" if result.handed_over else "was not updated"
    headline = err.paint(f"✗ {result.name} {how}.", "bold red")
    lines = [f"{headline} {err.paint(call.for_host(revealed(result.message or '')))}"]
    lines += map(err.paint, merges.output_tail(result.output))
    if result.handed_over:
        lines.append(err.paint("  It was handed to the agent to fix."))
    label = " next:" if result.handed_over else "  fix:"
    err.line("\n".join([*lines, f"{err.paint(label, 'bold')} {err.paint(result.fix or '')}"]))
