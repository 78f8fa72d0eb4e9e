"""`nucleic pr`."""

import click

from nucleic.api import PullRequest
from nucleic.cli.invocation import Invocation, json_option
from nucleic.core.advice import NextCommand

EXAMPLES = {
    "pr": (
        "nucleic pr parser -- --draft",
        "nucleic pr parser --into main",
        "nucleic pr parser --watch",
    )
}


@click.command()
@click.argument("session")
@click.argument("gh_args", nargs=-1, metavar="[-- GH_ARGS...]")
@click.option(
    "--into",
    metavar="BRANCH",
    help="The target branch. Default: the one that the session started from.",
)
@click.option(
    "-m",
    "--message",
    metavar="TEXT",
    help="The pull request's title, and the commit message for uncommitted work.",
)
@click.option(
    "--watch",
    is_flag=True,
    help="Then give failed checks and comments to the agent, and push its fixes. It never merges.",
)
@click.option("--unwatch", is_flag=True, help="Only stop that watch, and push nothing.")
@json_option
@click.pass_obj
def pr(
    call: Invocation,
    session: str,
    gh_args: tuple[str, ...],
    into: str | None,
    message: str | None,
    watch: bool,
    unwatch: bool,
) -> None:
    """Push a session's work, and open a pull request with gh.

    Run again, it pushes updates. What follows -- goes to `gh pr create`; with --dry-run there,
    nothing is committed or pushed. A session from `run --pr` pushes to that pull request, and one
    from `run --issue` says that it closes that issue.
    """
    if unwatch:
        if watch or gh_args or into is not None or message is not None:
            raise click.UsageError("--unwatch only stops a watch, so it takes no other option.")
        _unwatch(call, session)
        return
    done = call.client.pull_request(
        call.resolve(session), gh_args=gh_args, message=message, into=into, watch=watch
    )
    if call.as_json:
        call.out.json(done.to_dict())
        return
    call.out.line(call.out.paint(_headline(done), "green"))
    for more in filter(None, (done.preview, done.url, done.fix)):
        call.out.line(call.out.paint(more))
    if done.watched:
        stop = NextCommand("pr", done.name, "--unwatch")
        call.out.line(call.out.paint(f"It is being watched. To stop that: {stop}"))


def _unwatch(call: Invocation, session: str) -> None:
    now = call.client.stop_watch(call.resolve(session))
    if call.as_json:
        call.out.json(now.to_dict())
    else:
        call.out.line(
            call.out.paint(f"✓ Stopped watching the pull request of {now.name}.", "green")
        )


def _headline(done: PullRequest) -> str:
    where = f" on {done.base_remote}" if done.base_remote not in (None, done.remote) else ""
    if done.outcome in ("would_open", "would_update"):
        verb = done.outcome.removeprefix("would_")
        return (
            f"· A dry run, so nothing was pushed. It would push {done.branch} to {done.remote}, "
            f"and {verb} its pull request{where}."
        )
    what = "" if done.outcome == "pushed" else f", and {done.outcome} its pull request{where}"
    return f"✓ Pushed {done.branch} to {done.remote}{what}."
