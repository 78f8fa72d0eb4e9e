"""`nucleic run`."""

from functools import partial
from typing import Any

import click

from nucleic.api import Upload
from nucleic.cli.arguments.options import (
    approve_option,
    attach_option,
    budget_options,
    detach_option,
    judging_options,
    on_ask_option,
    repo_option,
    sandbox_option,
)
from nucleic.cli.arguments.parsing import PassesArgumentsOn
from nucleic.cli.arguments.prompts import read_prompt
from nucleic.cli.invocation import Invocation, json_option
from nucleic.cli.new_sessions import start_session
from nucleic.cli.placed_sessions import last_seen
from nucleic.core.errors import Exit, NucleicError

EXAMPLES = {
    "run": (
        'nucleic run "fix the flaky test"',
        "nucleic run - --agent codex -d < task.md",
        'nucleic run "port the parser" --approve auto --budget-usd 5',
        'nucleic run "upgrade every dependency" --sandbox --approve all',
        'nucleic run "match this design" --attach mock.png --fallback codex',
        "nucleic run --issue 42",
        'nucleic run "add invoices" --name invoices --verify --review codex --land -d',
        'nucleic run "document invoices" --after invoices --check "make docs" --land -d',
        'nucleic run "train it" --cluster --memory 4096 --constraint "meta.gpu = true"',
        'nucleic run "update the docs" --agent claude -- --add-dir ../wiki',
    )
}


@click.command(cls=PassesArgumentsOn)
@click.argument("prompt", required=False)
@click.option(
    "--agent",
    metavar="AGENT",
    help="The agent to run: claude, codex, or another that `doctor` lists.",
)
@click.option("--name", metavar="NAME", help="The session's name. Default: made from the prompt.")
@click.option("--group", metavar="GROUP", help="A label to list sessions by.")
@repo_option
@click.option("--base", metavar="REF", help="What to branch from. Default: HEAD.")
@click.option("--issue", metavar="N|URL", help="Take the task from this GitHub issue.")
@click.option("--pr", "pull_request", metavar="N|URL", help="Work on this pull request's branch.")
@click.option("--model", metavar="MODEL", help="The model to use. Default: the agent's own.")
@attach_option
@sandbox_option
@approve_option
@on_ask_option
@click.option("--plan", is_flag=True, help="Start in plan mode: read, then propose a plan.")
@click.option(
    "--no-worktree", "worktree", flag_value=False, default=True, help="Work in your own checkout."
)
@click.option(
    "--no-setup", "setup", flag_value=False, default=True, help="Run neither setup nor teardown."
)
@click.option("--verify", is_flag=True, help="Check each turn's work, and send a failure back.")
@judging_options
@click.option("--land", is_flag=True, help="Merge the work once it has passed.")
@click.option(
    "--after",
    multiple=True,
    metavar="SESSION",
    help="Start once this session has landed. Repeat it for more.",
)
@click.option("--delegate", is_flag=True, help="Let the agent start sessions of its own.")
@click.option("--cluster", is_flag=True, help="Run it on a node that Nomad chooses.")
@click.option("--cpu", type=int, metavar="MHZ", help="The CPU that it needs of that node.")
@click.option("--memory", type=int, metavar="MB", help="The memory that it needs of that node.")
@click.option(
    "--constraint",
    "constraints",
    multiple=True,
    metavar="TEXT",
    help="What that node must be, such as 'attr.kernel.name = linux'. Repeat it for more.",
)
@click.option(
    "--send-ignored",
    is_flag=True,
    help="With --host or --cluster, also send the files that .worktreeinclude names.",
)
@budget_options
@click.option("--resume-on-limit", is_flag=True, help="Continue when a usage limit resets.")
@click.option(
    "--fallback",
    "fallbacks",
    multiple=True,
    metavar="AGENT",
    help="Hand over to this agent at a usage limit. Repeat it for more.",
)
@click.option("--verbose", is_flag=True, help="Write prompts, paths and output to the log.")
@click.option("--capture", flag_value=True, default=None, help="Record the agent's raw traffic.")
@detach_option
@json_option
@click.pass_obj
def run(call: Invocation, /, prompt: str | None, detach: bool, on_ask: Any, **options: Any) -> int:
    """Start an agent on a task, in a new worktree and branch.

    On a terminal it follows the work and asks for approvals; Ctrl-C detaches. Elsewhere it prints
    the final reply and exits as `wait` does. A PROMPT of - is read from stdin.

    With --cluster, or with --host and no --repo, this repository's code is sent to the other
    machine. `merge` then lands the work here, and `fetch` brings it as a branch.
    """
    if prompt is None and options["issue"] is None:
        raise click.MissingParameter("Give one, or --issue N.", None, None, "PROMPT", "argument")
    prompt = "" if prompt is None else read_prompt(call, prompt)
    options["attachments"] = tuple(map(Upload.from_file, options["attachments"]))
    options["after"] = tuple(call.resolve_all(options["after"]))
    _refuse_placed(call, options["after"])
    start = partial(call.client.run, prompt, on_ask=on_ask or "wait", **options)
    is_sent = call.host is not None and options["repo"] is None
    return start_session(call, start, follows=not detach, is_sent=is_sent)


def _refuse_placed(call: Invocation, awaited: tuple[str, ...]) -> None:
    for session in filter(None, (last_seen(call, id) for id in awaited)):
        message = f"--after cannot wait for {session.name}, because that is on the cluster."
        raise NucleicError("usage", message, "use a workflow with cluster = true", Exit.USAGE)
