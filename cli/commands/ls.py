"""`nucleic ls`. It must start quickly, so mind what it imports."""

from typing import get_args

import click

from nucleic.api import Client, Session
from nucleic.cli.invocation import Invocation, json_option
from nucleic.core.session.info import Status

EXAMPLES = {
    "ls": ("nucleic ls --status waiting", "nucleic ls --repo . --json", "nucleic ls --all-hosts")
}


@click.command()
@click.option("-a", "--all", "archived", is_flag=True, help="Include archived sessions.")
@click.option(
    "--status",
    type=click.Choice(get_args(Status)),
    metavar="STATUS",
    help="List only sessions with this status.",
)
@click.option("--repo", metavar="PATH", help="Include only the repository at this path.")
@click.option("--group", metavar="GROUP", help="List only sessions in this group.")
@click.option("--all-hosts", is_flag=True, help="Also list the sessions of every remote host.")
@json_option
@click.pass_obj
def ls(
    call: Invocation,
    archived: bool,
    status: str | None,
    repo: str | None,
    group: str | None,
    all_hosts: bool,
) -> None:
    """List sessions, starting with those that need you."""

    def look(client: Client) -> list[Session]:
        return client.sessions(archived=archived, status=status, repo=repo, group=group)

    if all_hosts:
        from nucleic.cli.all_hosts import list_everywhere

        list_everywhere(call, look)
        return
    _print(call, look(call.client), is_filtered=bool(status or repo or group))


def _print(call: Invocation, found: list[Session], *, is_filtered: bool) -> None:
    if call.as_json:
        call.out.json([session.to_dict() for session in found])
    elif found:
        from nucleic.cli.views import sessions

        call.out.line(sessions.listing(call.out, found))
    elif is_filtered:
        call.tell("No session matches. See them all with: nucleic ls")
    else:
        call.tell('No sessions yet. In a git repository, start one with: nucleic run "your task"')
        call.tell("Or watch stand-in agents at work with: nucleic demo")
