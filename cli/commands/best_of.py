"""`nucleic best-of` and `nucleic compare`."""

from typing import Any

import click

from nucleic.api import Upload
from nucleic.cli import interruptions, workflow_following
from nucleic.cli.arguments import options
from nucleic.cli.arguments.prompts import read_prompt
from nucleic.cli.invocation import Invocation, Standing, json_option
from nucleic.cli.output.spinner import spinning
from nucleic.cli.placed_sessions import is_cluster_up
from nucleic.core.errors import Exit

EXAMPLES = {
    "best-of": (
        'nucleic best-of "speed up the parser" --agent claude --agent codex --check "make test"',
        "nucleic best-of - --agent claude --agent claude --review codex --name cache -d < task.md",
    ),
    "compare": ("nucleic compare --group cache", "nucleic compare parser parser-2 --json"),
}


@click.command("best-of")
@click.argument("prompt")
@click.option(
    "--agent",
    "agents",
    multiple=True,
    metavar="AGENT",
    help="An agent that makes one attempt. Give it at least twice.",
)
@click.option("--name", metavar="NAME", help="The group's name. Default: made from the prompt.")
@options.repo_option
@click.option("--base", metavar="REF", help="What to branch from. Default: HEAD.")
@options.judging_options
@options.attach_option
@options.sandbox_option
@options.approve_option
@options.on_ask_option
@options.budget_options
@click.option("-d", "--detach", is_flag=True, help="Print the group's name and return.")
@json_option
@click.pass_obj
def best_of(call: Invocation, /, prompt: str, detach: bool, on_ask: Any, **given: Any) -> int:
    """Give one task to several agents, and rank their work.

    Each has a session of its own, and nothing lands. It ends with the comparison; Ctrl-C detaches.
    A PROMPT of - is read from stdin. With --host and no --repo, this repository's code is sent.
    """
    prompt = read_prompt(call, prompt)
    given["attachments"] = tuple(map(Upload.from_file, given["attachments"]))
    call.standing = Standing("Some of the sessions may have been made.", "see with: nucleic ls")
    with spinning(call.err, lambda: "Starting the sessions"):
        started = call.client.best_of(prompt, on_ask=on_ask or "wait", **given)
    call.standing = interruptions.of_running_workflow(started)
    names = ", ".join(each.name or each.session for each in started.tasks[0].attempts)
    call.tell(f"Started {names}, in the group {started.name}.")
    if call.host is not None and given["repo"] is None:
        call.tell(f"The code was sent to {call.host}. Land the best here with: nucleic merge NAME")
    if not detach:
        return workflow_following.see_through(call, started)
    if call.as_json:
        call.out.json(started.to_dict())
    else:
        call.out.line(started.name)
    call.tell(f"Wait for the comparison with: nucleic workflow wait {started.name}")
    return Exit.DONE


@click.command()
@click.argument("sessions", nargs=-1, metavar="[SESSION]...")
@click.option("--group", metavar="GROUP", help="Compare the sessions of this group.")
@json_option
@click.pass_obj
def compare(call: Invocation, sessions: tuple[str, ...], group: str | None) -> None:
    """Set sessions side by side, with the best first.

    They are ranked by their check, then by their review, and then by the size of their change.
    """
    ids = call.resolve_all(sessions)
    if group is not None and not ids and call.host is None and is_cluster_up():
        members = [s for s in call.client.sessions(group=group) if not s.read_only]
        if any(s.cluster for s in members):  # Only a call that names them goes to their node.
            ids, group = [s.id for s in members], None
    workflow_following.print_comparison(call, call.client.compare(*ids, group=group))
