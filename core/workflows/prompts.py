"""The prompts that the engine writes to an agent that works on a task."""

from collections.abc import Sequence

from nucleic.core.text.display import cut, one_line, printable
from nucleic.core.text.excerpts import last_lines
from nucleic.core.workflows.entries import Work
from nucleic.core.workflows.plan import Task

FEEDBACK_OPENING = "Your work has not passed yet."
# What follows this in a task's prompt is not the user's, and stays out of commit messages.
CONTEXT_OPENING = "\n\nThis task is part of a workflow that runs unattended"

_OUTPUT_LINES_MAX = 60
_DEPENDENCIES_TOLD_MAX = 40


def for_task(task: Task, dependencies: Sequence[tuple[Task, Work | None]]) -> str:
    parts = [
        f"{task.prompt.rstrip()}{CONTEXT_OPENING}, so decide open questions yourself. End with a "
        "short summary of what you changed, for the tasks that build on yours."
    ]
    if dependencies:
        parts.append("These tasks have landed before it, and your files include their work.")
    for earlier, work in dependencies[:_DEPENDENCIES_TOLD_MAX]:
        lines = [f"Asked: {one_line(earlier.prompt, 500)}"]
        if work is not None:
            more = work.files_changed - len(work.files)
            lines.append(f"Changed: {', '.join(work.files)}" + f" and {more:,} more" * (more > 0))
            lines += [f"Its agent said: {work.reply}"] * bool(work.reply)
        parts.append(f"Task {earlier.name}:\n{quoted(cut(chr(10).join(lines), 5_000))}")
    return "\n\n".join(parts)


def of_failed_command(message: str, command: str | None, output: str) -> str:
    parts = [message, *([f"The command is:\n{quoted(command)}"] if command else [])]
    if lines := last_lines(output, _OUTPUT_LINES_MAX):
        parts.append(f"Its output ends with:\n{quoted(chr(10).join(lines))}")
    return "\n\n".join([*parts, "Fix the cause. Do not weaken a test or the check to pass it."])


def of_rejection(summary: str, findings: Sequence[str]) -> str:
    said = "\n".join([summary, *(f"- {each}" for each in findings)])
    return f"A reviewer has rejected it:\n{quoted(said)}\n\nFix these problems."


def feedback(round_number: int, last_round: int, *parts: str | None) -> str:
    opening = f"{FEEDBACK_OPENING} This is round {round_number} of at most {last_round}."
    return "\n\n".join([opening, *filter(None, parts)])


def quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in printable(text).strip("\n").splitlines() or [""])
