"""`nucleic search`. It must start quickly, so mind what it imports."""

import click

from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.placed_sessions import say_left_out
from nucleic.cli.views import search as views

EXAMPLES = {
    "search": (
        "nucleic search rate limiter",
        "nucleic search src/billing/invoice.py --repo . --since 2026-12-01",
        "nucleic search -- git push --force",
    )
}


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--repo", metavar="PATH", help="Include only the repository at this path.")
@click.option(
    "--since", metavar="DATE", help="The first day to include: YYYY-MM-DD, in local time."
)
@click.option("--agent", metavar="AGENT", help="Include only the sessions that this agent has.")
@click.option(
    "-n", "limit", type=int, default=20, metavar="N", help="Print at most N hits (default: 20)."
)
@json_option
@click.pass_obj
def search(
    call: Invocation,
    text: tuple[str, ...],
    repo: str | None,
    since: str | None,
    agent: str | None,
    limit: int,
) -> None:
    """Find words in the prompts, replies and commands of all sessions.

    File names and archived sessions are searched too. TEXT is plain words, and a hit has them all.
    Case and accents do not matter.
    """
    hits = call.client.search(" ".join(text), repo=repo, since=since, agent=agent, limit=limit)
    if call.as_json:
        call.out.json([hit.to_dict() for hit in hits])
    elif hits:
        call.out.line(views.listing(call.out, hits, call.for_host))
        if len(hits) == limit:
            call.tell("There may be more. Add a word or a filter, or raise -n.")
    else:
        is_filtered = repo is not None or since is not None or agent is not None
        call.tell("Nothing was found with those filters." if is_filtered else "Nothing was found.")
    say_left_out(call, "search TEXT")
