"""What each of the doctor's checks yields: a level, a message and a fix."""

from nucleic.operations.results import Level

Verdict = tuple[Level, str, str | None]


def ok(message: str, hint: str | None = None) -> Verdict:
    return "ok", message, hint


def warning(message: str, fix: str) -> Verdict:
    return "warning", message, fix


def problem(message: str, fix: str) -> Verdict:
    return "problem", message, fix
