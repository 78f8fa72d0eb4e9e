"""`nucleic init`."""

import click

from nucleic.api import ProposedSettings
from nucleic.cli.commands.trust import agrees
from nucleic.cli.invocation import Invocation, json_option
from nucleic.core.advice import NextCommand
from nucleic.core.text.display import revealed

EXAMPLES = {"init": ("nucleic init", "nucleic init --yes")}


@click.command()
@click.option("--repo", metavar="PATH", help="The repository. Default: the current folder.")
@click.option("-y", "--yes", is_flag=True, help="Write and trust it without being asked.")
@json_option
@click.pass_obj
def init(call: Invocation, repo: str | None, yes: bool) -> None:
    """Propose a .nucleic.toml from this repository's own files.

    It knows npm, pnpm, yarn, uv, cargo, go and make, and runs none of them. On a terminal it asks
    before it writes the file and trusts it. It never overwrites a file.
    """
    proposal = call.client.propose_settings(repo=repo)
    if not call.as_json:
        _show(call, proposal)
    may_ask = call.can_ask and bool(proposal.text) and not proposal.exists
    is_wanted = yes or (may_ask and agrees(call, "These run as you, unasked. Write and trust it?"))
    if is_wanted:
        call.client.write_settings(proposal)
    if call.as_json:
        call.out.json(proposal.to_dict() | {"written": is_wanted})
    else:
        call.tell(_outcome(proposal, repo, was_written=is_wanted, was_asked=may_ask))


def _show(call: Invocation, proposal: ProposedSettings) -> None:
    """Off a terminal, the reasons are comments, so that the output is itself a valid file."""
    paint, shown = call.out.paint, revealed(proposal.text).splitlines()
    reasons = [revealed(reason).replace("\n", "\\n") for reason in proposal.reasons]
    if not call.out.is_terminal:
        lines = [*(f"# {reason}" for reason in reasons), *[""] * bool(shown), *shown]
    else:
        lines = [paint(revealed(proposal.path), "bold")] if shown else []
        lines += [paint(f"│ {line}") for line in shown]
        lines += [paint(reason, "dim") for reason in reasons]
    if lines:
        call.out.line("\n".join(lines))


def _outcome(
    proposal: ProposedSettings, repo: str | None, *, was_written: bool, was_asked: bool
) -> str:
    if was_written:
        more = "" if proposal.check else " It has no check, so merges stay untested."
        return f"Wrote {proposal.path}, and trusted it until it changes.{more}"
    if proposal.exists:
        return f"{proposal.path} exists already, so it was left as it is."
    if not proposal.text:
        return (
            "No set-up or check could be told from this repository's files. Write "
            f'check = "COMMAND" in {proposal.path} yourself, and then run: nucleic trust'
        )
    command = NextCommand("init", *(["--repo", repo] if repo else []), "--yes")
    return "Nothing was written." + ("" if was_asked else f" Write and trust it with: {command}")
