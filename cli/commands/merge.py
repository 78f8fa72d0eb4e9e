"""`nucleic merge` and `nucleic pr`."""

import click

from nucleic.api import MergeResult
from nucleic.api.merge_results import Strategy
from nucleic.cli.invocation import Invocation, json_option
from nucleic.core.text import revealed


@click.command()
@click.argument("sessions", nargs=-1, required=True, metavar="SESSION...")
@click.option(
    "--strategy",
    type=click.Choice(["squash", "merge", "rebase"]),
    default="squash",
    help="Default: squash.",
)
@click.option("--into", metavar="BRANCH", help="Default: the branch that it started from.")
@click.option("-m", "--message", metavar="TEXT", help="Default: from its commits or prompts.")
@click.option("--dry-run", is_flag=True, help="Build and check, but land nothing.")
@click.option("--fix", is_flag=True, help="Hand a conflict or a failed check to the agent.")
@json_option
@click.pass_obj
def merge(
    call: Invocation,
    sessions: tuple[str, ...],
    strategy: Strategy,
    into: str | None,
    message: str | None,
    dry_run: bool,
    fix: bool,
) -> int:
    """Land sessions' work, each checked on top of the one before.

    A conflict or a failed check changes nothing, and exits with 5. The other sessions still land.
    """
    results = call.client.merge(
        *call.resolve_all(sessions),
        strategy=strategy,
        into=into,
        message=message,
        dry_run=dry_run,
        fix=fix,
        on_result=None if call.as_json else lambda result: _report(call, result),
    )
    if call.as_json:
        call.out.json([result.to_dict() for result in results])
    return max(result.exit_code for result in results)


@click.command()
@click.argument("session")
@click.argument("gh_args", nargs=-1, metavar="[-- GH_ARGS...]")
@click.option("-m", "--message", metavar="TEXT", help="For its uncommitted work, and the title.")
@json_option
@click.pass_obj
def pr(call: Invocation, session: str, gh_args: tuple[str, ...], message: str | None) -> None:
    """Push a session's work, and open a pull request with gh.

    Run again, it pushes updates. What follows -- goes to `gh pr create`.
    """
    done = call.client.pull_request(call.resolve(session), gh_args=gh_args, message=message)
    if call.as_json:
        call.out.json(done.to_dict())
        return
    what = "" if done.outcome == "pushed" else f", and {done.outcome} its pull request"
    call.out.line(call.out.paint(f"✓ Pushed {done.branch} to {done.remote}{what}.", "green"))
    if more := done.url or done.fix:
        call.out.line(call.out.paint(more))


def _report(call: Invocation, result: MergeResult) -> None:
    if result.exit_code == 0:
        call.out.line(call.out.paint(*success_text(result)))
        return
    err = call.err
    headline = err.paint(f"✗ {result.name} has not landed.", "bold red")
    err.line(f"{headline} {err.paint(revealed(result.message or ''))}")
    for line in (result.output or "").splitlines():
        err.line(err.paint(f"  │ {line}"))
    if result.handed_over:
        err.line(err.paint("  It was handed to the agent to fix."))
    label = " next:" if result.handed_over else "  fix:"
    err.line(f"{err.paint(label, 'bold')} {err.paint(result.fix or '')}")


def success_text(result: MergeResult) -> tuple[str, str]:
    if result.outcome == "up_to_date":
        return f"· {result.name} has nothing new: {result.target} is up to date.", "dim"
    count = len(result.files)
    facts = f"{count} file{'s' * (count != 1)}" + (", check passed" if result.checked else "")
    if result.commit is None:
        return f"✓ {result.name} would land on {result.target} ({facts}).", "green"
    return f"✓ {result.name} landed on {result.target} as {result.commit[:10]} ({facts}).", "green"
