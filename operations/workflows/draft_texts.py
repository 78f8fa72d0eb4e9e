"""What an agent that drafts a workflow is told, and how its answer is read."""

import re
from collections.abc import Sequence
from pathlib import Path

from nucleic.core.errors import NucleicError
from nucleic.core.text.display import revealed
from nucleic.core.workflows.prompts import quoted
from nucleic.operations.workflows import files
from nucleic.worktrees.refusals import named

_PATH = Path("the draft")
# This reaches to the last fence, because a task's prompt may hold fences of its own.
_FENCED = re.compile(r"^`{3,}toml[ \t]*\n(.*\n)`{3,}[ \t]*$", re.DOTALL | re.MULTILINE)
_ANSWER = "End your reply with the whole file, in one Markdown code block that is marked toml."

_FORMAT = '''\
name = "billing"     # Letters, digits and dashes.
agent = "{agent}"    # Who does the tasks. This and the next three may also stand in a task.
check = "make test"  # A shell command that must pass before a task's work lands.
review = "{agent}"   # Optional: an agent that reviews each task. Another vendor's finds more.
rounds = 3           # Optional: how many turns a task gets to pass.

[[task]]
name = "schema"
prompt = """
Add an invoices table, with a migration and tests.
"""

[[task]]
name = "api"
after = ["schema"]   # It starts once these have landed, and has their work.
prompt = "Serve invoices at /invoices, with tests."'''

_ADVICE = """\
Each task goes to a new agent, in a git worktree of its own. It works unattended, and knows only \
its prompt and a summary of the tasks that it comes after. Cut the work accordingly:
- Make each task one change that can be reviewed by itself, with its tests, and that leaves the \
check passing.
- In each prompt, name the files to start from, the interfaces that other tasks rely on, and how \
to tell that it is done.
- Tasks run at the same time unless `after` orders them. Order two tasks only if one needs the \
other's work, or if both would change the same lines.
- Use as few tasks as the goal needs. Add none that only plans, reviews or runs the tests.
- Write no other keys than those above, unless the goal asks for them."""


def prompt(goal: str, agent: str, installed: Sequence[str], repos_check: str | None) -> str:
    check = "Find the command that runs this repository's tests, and give it as `check`."
    if repos_check:
        check = f"Leave `check` out, since the repository has one:\n{quoted(repos_check)}"
    return "\n\n".join(
        [
            "Draft a workflow file for the goal below. Read this repository to plan the work, "
            "but do none of it: you can only read.",
            f"The goal is:\n{quoted(goal)}",
            f"A workflow file is TOML of this form:\n\n{_FORMAT.format(agent=agent)}",
            f"These agents are installed: {', '.join(installed)}. {check}",
            _ADVICE,
            _ANSWER,
        ]
    )


def correction(error: NucleicError) -> str:
    return f"Correct your draft.\n{quoted(error.message)}\n\n{_ANSWER}"


def file_in(reply: str | None, installed: Sequence[str]) -> tuple[str, files.WorkflowFile]:
    """Raises `bad_workflow` unless the reply holds a file that could be started."""
    fenced = _FENCED.search(reply or "")
    text = (fenced[1] if fenced else reply or "").strip() + "\n"
    file = files.parse(text, _PATH)
    files.depths(file, _PATH)
    for task in file.task:
        settings = file.settings_of(task)
        for agent in filter(None, [settings.agent, settings.review, *(settings.attempts or ())]):
            if agent not in installed:
                cause = f"{agent!r} is none of the installed agents: {', '.join(installed)}"
                raise files.bad_workflow(_PATH, cause)
        if settings.approve == "all" and settings.sandbox is False:
            raise files.bad_workflow(_PATH, f'{task.name!r} has approve = "all" and no sandbox')
    return text, file


def warnings(file: files.WorkflowFile) -> list[str]:
    """Names each right that the agent's file would give, since the user did not write it."""
    settings = {task.name: file.settings_of(task) for task in file.task}
    found = []
    if unconfined := [name for name, each in settings.items() if each.sandbox is False]:
        found.append(f"The draft has sandbox = false for {named(unconfined)}.")
    if file.into is not None:
        found.append(f"The draft lands work straight on {file.into!r}, before you have read it.")
    for command in dict.fromkeys(filter(None, (each.check for each in settings.values()))):
        found.append(f"The draft runs this command, unasked, as a check: {revealed(command)}")
    return found
