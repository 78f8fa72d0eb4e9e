"""`nucleic merge`."""

import contextlib
import shlex
from dataclasses import replace
from functools import partial

import click

from nucleic.api import MergeResult
from nucleic.cli import interruptions
from nucleic.cli.arguments.options import all_files_option
from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.output.spinner import timed
from nucleic.cli.placed_sessions import has_code_from_here
from nucleic.cli.views import diffs, merges
from nucleic.core.text.display import revealed
from nucleic.operations.merge.results import Strategy

EXAMPLES = {"merge": ("nucleic merge parser docs", "nucleic merge parser --strategy rebase --fix")}


@click.command()
@click.argument("sessions", nargs=-1, required=True, metavar="SESSION...")
@click.option(
    "--strategy",
    type=click.Choice(["squash", "merge", "rebase"]),
    default="squash",
    help="How to merge the commits. Default: squash.",
)
@click.option(
    "--into",
    metavar="BRANCH",
    help="The target branch. Default: the one that the session started from.",
)
@click.option(
    "-m",
    "--message",
    metavar="TEXT",
    help="The commit message. Default: made from the session's commits or prompts.",
)
@click.option(
    "--dry-run", is_flag=True, help="Run the check and show the message, but merge nothing."
)
@click.option("--fix", is_flag=True, help="Hand a conflict or a failed check to the agent.")
@all_files_option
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
    all_files: bool,
) -> int:
    """Merge sessions' work, each on top of the one before.

    If the repository sets a check, it runs on each merged result first. A conflict or a failed
    check changes nothing, and exits with 5. The other sessions still land.

    Work from the cluster, or from a host that was sent the code, lands in the repository here.
    """
    before = [call.client.session(session, brief=True) for session in call.resolve_all(sessions)]
    if not dry_run:
        call.standing = lambda _interrupt: interruptions.of_merge(call, before)
    land = partial(
        call.client.merge,
        strategy=strategy,
        into=into,
        message=message,
        dry_run=dry_run,
        fix=fix,
        on_result=None if call.as_json else partial(_report, call, all_files),
    )
    # Without a host the spinner runs already. With one, ssh has by now asked for any passphrase.
    with contextlib.nullcontext() if call.host is None else timed(call.err, "Merging"):
        results = land(*(session.id for session in before))
    if call.as_json:
        call.out.json([result.to_dict() for result in results])
    if any(map(merges.is_unchecked, results)):
        # For code that was sent from here, the repository to trust is this machine's.
        is_here = call.host is not None and all(map(has_code_from_here, before))
        (replace(call, host=None) if is_here else call).tell(merges.HOW_TO_SET_A_CHECK)
    return max(result.exit_code for result in results)


def _report(call: Invocation, all_files: bool, result: MergeResult) -> None:
    if result.exit_code != 0:
        _report_refusal(call, all_files, result)
        return
    out = call.out
    lines = [out.paint(*merges.success_text(result))]
    lines += diffs.file_lines(out, result.files if all_files else [])
    if result.commit_message is not None:
        lines.append("  Its message would be this; give another with -m:")
        lines += map(out.paint, merges.quoted(result.commit_message.split("\n")))
    out.line("\n".join(lines))


def _report_refusal(call: Invocation, all_files: bool, result: MergeResult) -> None:
    err = call.err
    headline = err.paint(f"✗ {result.name} has not landed.", "bold red")
    lines = [f"{headline} {err.paint(call.for_host(revealed(result.message or '')))}"]
    if all_files:
        lines += diffs.file_lines(err, result.files)
    elif len(result.files) > diffs.FILES_SHOWN_MAX:
        words = [result.name, "--into", result.target or "", "--strategy", result.strategy]
        command = call.for_host(f"nucleic merge {shlex.join(words)} --dry-run --all-files")
        lines.append(err.paint(f"  See all {len(result.files):,} files with: {command}"))
    lines += map(err.paint, merges.output_lines(result))
    if result.handed_over:
        lines.append(err.paint("  It was handed to the agent to fix."))
    label = " next:" if result.handed_over else "  fix:"
    err.line("\n".join([*lines, f"{err.paint(label, 'bold')} {err.paint(result.fix or '')}"]))
