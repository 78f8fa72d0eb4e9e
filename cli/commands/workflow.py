"""`nucleic workflow`."""

import contextlib
import os
import shlex
import uuid

import click

from nucleic.api import NucleicError, Workflow, WorkflowDraft
from nucleic.cli import interruptions, workflow_following
from nucleic.cli.arguments import workflow_files
from nucleic.cli.arguments.options import repo_option, timeout_option
from nucleic.cli.arguments.prompts import read_prompt
from nucleic.cli.invocation import Invocation, Standing, json_option
from nucleic.cli.output.pager import page
from nucleic.cli.output.spinner import spinning, timed
from nucleic.cli.views import diffs, labels, workflows
from nucleic.core.errors import Exit
from nucleic.core.names import session_id

EXAMPLES = {
    "workflow": (
        'nucleic workflow draft "add invoices" --output billing.toml',
        "nucleic workflow check billing.toml",
        "nucleic workflow start billing.toml -d",
        "nucleic workflow ls",
        "nucleic workflow wait billing --until done --timeout 3600",
        "nucleic workflow show billing",
        "nucleic workflow diff billing --stat",
        "nucleic workflow stop billing",
        "nucleic workflow resume billing --budget-usd 60",
        "nucleic workflow rm billing",
    )
}

_file_argument = click.argument("file", metavar="FILE")
_workflow_argument = click.argument("reference", metavar="WORKFLOW")


@click.group()
def workflow() -> None:
    """Run a file of tasks, each checked, reviewed and landed.

    WORKFLOW is a workflow's id, or the name of the newest one that has it.
    """


@workflow.command()
@_file_argument
@repo_option
@click.option("-d", "--detach", is_flag=True, help="Print the workflow's id and return.")
@json_option
@click.pass_obj
def start(call: Invocation, file: str, repo: str | None, detach: bool) -> int:
    """Start the tasks in a file, and follow them.

    It ends with the report, and exits as `workflow wait` does; Ctrl-C detaches. A FILE of - is
    read from stdin.
    """
    call.standing = Standing("No workflow was started.", "run it again to start one")
    with workflow_files.opened(call, file) as source, spinning(call.err, lambda: "Starting"):
        call.standing = interruptions.WORKFLOW_MAY_HAVE_STARTED
        started = call.client.start_workflow(source.text, file=source.file, repo=repo)
    call.standing = interruptions.of_running_workflow(started)
    call.tell(f"Started {started.name}. Its tasks land on {started.branch}.")
    if not detach:
        return workflow_following.see_through(call, started)
    if call.as_json:
        call.out.json(started.to_dict())
    else:
        call.out.line(started.id)
    return Exit.DONE


@workflow.command()
@_file_argument
@repo_option
@json_option
@click.pass_obj
def check(call: Invocation, file: str, repo: str | None) -> None:
    """Say what a file would do, or what is wrong with it."""
    with workflow_files.opened(call, file) as source:
        plan = call.client.check_workflow(source.text, file=source.file, repo=repo)
    if call.as_json:
        call.out.json(plan.to_dict())
    else:
        call.out.line(workflows.plan(call.out, plan))
    for warning in plan.warnings:
        call.warn(call.for_host(warning))


@workflow.command()
@click.argument("goal")
@click.option("--agent", metavar="AGENT", help="The agent that writes it. Default: as for `run`.")
@click.option("--model", metavar="MODEL", help="The model to use. Default: the agent's own.")
@click.option("--budget-usd", type=float, metavar="X", help="Give up at this cost.")
@click.option("-o", "--output", metavar="FILE", help="Save it as a new file. Default: print it.")
@repo_option
@json_option
@click.pass_obj
def draft(
    call: Invocation,
    goal: str,
    agent: str | None,
    model: str | None,
    budget_usd: float | None,
    output: str | None,
    repo: str | None,
) -> None:
    """Have an agent read the repository and propose a file.

    The agent can only read, and the workflow is not started. A GOAL of - is read from stdin.
    """
    if output is not None:
        workflow_files.require_free(output)
    goal, command_id = read_prompt(call, goal), uuid.uuid4().hex[:20]
    spinner = contextlib.nullcontext() if call.as_json else timed(call.err, "Drafting")
    with interruptions.ending_draft(call, session_id(command_id)), spinner:
        drafted = call.client.draft_workflow(
            goal, agent=agent, repo=repo, model=model, budget_usd=budget_usd, command_id=command_id
        )
    try:
        if output is not None:
            workflow_files.write_new(output, drafted.text)
    except NucleicError:
        _print_draft(call, drafted, None)  # It has been paid for, so it must not be lost.
        raise
    _print_draft(call, drafted, output)


@workflow.command()
@json_option
@click.pass_obj
def ls(call: Invocation) -> None:
    """List workflows, starting with the newest."""
    found = call.client.workflows()
    if call.as_json:
        call.out.json([each.to_dict() for each in found])
    elif found:
        call.out.line(workflows.listing(call.out, found))
    else:
        call.tell('No workflows yet. Have one proposed with: nucleic workflow draft "your goal"')


@workflow.command()
@_workflow_argument
@json_option
@click.pass_obj
def show(call: Invocation, reference: str) -> None:
    """Report what landed, what failed and what it cost."""
    workflow_following.print_report(call, call.client.workflow(reference))


@workflow.command()
@_workflow_argument
@click.option("--until", type=click.Choice(["done"]), help="Keep waiting while a task needs you.")
@timeout_option
@json_option
@click.pass_obj
def wait(call: Invocation, reference: str, until: str | None, timeout: float | None) -> int:
    """Wait until a workflow needs you or has ended.

    It exits with 0 if every task has landed, 3 if you are needed, and 4 if nothing more can run.
    """
    call.standing = Standing(
        "Only the waiting has ended; the workflow goes on.", "see with: nucleic workflow ls"
    )
    ended = workflow_following.waited_for(
        call,
        call.client.workflow(reference),
        through_approvals=until == "done",
        is_shown=call.err.is_terminal and not call.as_json,
        timeout_s=timeout,
    )
    workflow_following.print_report(call, ended)
    return ended.exit_code


@workflow.command()
@_workflow_argument
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--stat", is_flag=True, help="List only the files and their line counts.")
@json_option
@click.pass_obj
def diff(call: Invocation, reference: str, paths: tuple[str, ...], stat: bool) -> None:
    """Show all that a workflow has landed, as one diff.

    Each PATH is a file, a folder or a glob, from the top of the repository.
    """
    from nucleic.operations.review.diffs import pager_at

    for_eyes = call.out.is_terminal and not call.as_json
    found = call.client.workflow_diff(reference, patch=not stat, binary=not for_eyes, paths=paths)
    pager = pager_at(".", os.environ) if for_eyes else None
    if call.as_json:
        call.out.json(found.to_dict())
    elif not found.files:
        call.tell("No changes have landed.")
    elif found.patch is None:
        page(call.out, diffs.stat(call.out, found), pager)
    elif for_eyes:
        page(call.out, diffs.patch(call.out, found.patch), pager)
    else:
        call.out.write(os.fsencode(found.patch))


@workflow.command()
@_workflow_argument
@json_option
@click.pass_obj
def stop(call: Invocation, reference: str) -> None:
    """Kill its sessions and start no more. All work is kept."""
    call.standing = Standing("Some of its sessions may still be at work.", "run it again")
    with spinning(call.err, lambda: "Stopping the workflow"):
        stopped = call.client.stop_workflow(reference)
    _print_status(call, stopped)
    if stopped.status != "landed":
        call.tell(f"Go on with: nucleic workflow resume {stopped.id}")


@workflow.command()
@_workflow_argument
@click.option("--file", metavar="FILE", help="Go on with this file. Default: its own, read again.")
@click.option("--budget-usd", type=float, metavar="X", help="A new budget for the whole workflow.")
@json_option
@click.pass_obj
def resume(call: Invocation, reference: str, file: str | None, budget_usd: float | None) -> None:
    """Go on with every task that has not landed."""
    call.standing = Standing("It may or may not go on.", "see with: nucleic workflow ls")
    if file is None:
        resumed = call.client.resume_workflow(reference, budget_usd=budget_usd)
    else:
        with workflow_files.opened(call, file) as source:
            resumed = call.client.resume_workflow(
                reference, text=source.text, file=source.file, budget_usd=budget_usd
            )
    _print_status(call, resumed)
    if resumed.status in ("running", "waiting"):
        call.tell(f"Follow it with: nucleic workflow wait {resumed.id}")


@workflow.command()
@_workflow_argument
@json_option
@click.pass_obj
def rm(call: Invocation, reference: str) -> None:
    """Delete a workflow's record, but not its branch or sessions."""
    call.standing = Standing("The workflow may or may not be removed.", "run it again")
    found = call.client.workflow(reference)
    call.client.remove_workflow(found.id)
    present = call.client.sessions(group=found.name)
    kept = [session.name for session in present if session.workflow == found.id]
    if call.as_json:
        call.out.json(
            {"id": found.id, "name": found.name, "kept_branch": found.branch, "kept_sessions": kept}
        )
        return
    branch = f" Its branch {found.branch} is kept." if found.branch else ""
    call.out.line(call.out.paint(f"Removed {found.name}.{branch}"))
    if kept:
        call.tell(f"Its sessions are kept. Remove them with: nucleic rm {' '.join(kept)}")


def _print_status(call: Invocation, found: Workflow) -> None:
    if call.as_json:
        call.out.json(found.to_dict())
    else:
        call.out.line(workflows.headline(call.out, found))


def _print_draft(call: Invocation, drafted: WorkflowDraft, saved_as: str | None) -> None:
    if call.as_json:
        call.out.json(drafted.to_dict())
    elif saved_as is None and call.out.is_terminal:
        call.out.write(call.out.paint(drafted.text))
    elif saved_as is None:
        call.out.write(drafted.text.encode())  # TOML is UTF-8, whatever the locale.
    for warning in drafted.warnings:
        call.warn(warning)
    cost = f" It cost {labels.cost(drafted.cost_usd)}." if drafted.cost_usd else ""
    what = "Save the draft and read it" if saved_as is None else f"Read {saved_as}"
    file = shlex.quote(saved_as or "FILE")
    call.tell(f"Nothing was started.{cost} {what}, and then: nucleic workflow start {file}")
