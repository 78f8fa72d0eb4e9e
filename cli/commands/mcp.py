"""`nucleic mcp`."""

import sys

import click

from nucleic.cli.invocation import Invocation
from nucleic.core.risk import MODES, Mode

EXAMPLES = {"mcp": ("nucleic mcp", "nucleic mcp --repo ~/src/app --sandbox --approve all")}


@click.command()
@click.option("--repo", metavar="PATH", help="Start sessions in this repository, not this one.")
@click.option(
    "--approve", type=click.Choice(MODES), help="The widest mode that its sessions may have."
)
@click.option("--sandbox/--no-sandbox", default=None, help="Whether its sessions are sandboxed.")
@click.option(
    "--client", metavar="NAME", help="Whose sessions it sees. The default is the client's own name."
)
@click.pass_obj
def mcp(
    call: Invocation,
    repo: str | None,
    approve: Mode | None,
    sandbox: bool | None,
    client: str | None,
) -> None:
    """Let an MCP client start sessions and take their work.

    Speaks the Model Context Protocol on standard input and output, with the tools start, wait,
    send, show, diff, list and stop. It sees only the sessions that it started, and cannot approve
    or merge. Inside a session it acts as that session, and ignores these options.
    """
    if call.host is not None:
        raise click.UsageError("`mcp` acts on this machine, so it takes no --host.")
    from nucleic.operations.caller import Caller
    from nucleic.operations.delegation import stdio
    from nucleic.operations.delegation.delegators import ClientSettings

    settings = ClientSettings(repo or ".", approve, sandbox)
    caller = Caller.of(None, None, call.tell)
    stdio.serve(caller, settings, client, sys.stdin.buffer, sys.stdout.buffer)
