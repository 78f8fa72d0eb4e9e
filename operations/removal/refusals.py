"""Why a session was not removed, and what to type."""

from collections.abc import Iterable

from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.info import Session
from nucleic.core.text.excerpts import output_command
from nucleic.core.text.jsonlines import well_formed
from nucleic.processes.identity import Identity
from nucleic.processes.scripts import ScriptResult
from nucleic.worktrees.removal.unsaved_work import UnsavedWork

_ITEMS_SHOWN = 20


def work_at_risk(name: str, unsaved: UnsavedWork) -> NucleicError:
    lines = []
    for kind, items in unsaved.at_risk:
        lines += [f"  {kind}:", *(f"    {item}" for item in items[:_ITEMS_SHOWN])]
        if len(items) > _ITEMS_SHOWN:
            lines.append(f"    and {len(items) - _ITEMS_SHOWN:,} more")
    fix = f"remove it and keep a rescue copy with: nucleic rm --force {name}"
    if unsaved.commits or unsaved.files:
        fix = f"land it with: nucleic merge {name}; or {fix}"
    return _refusal("unlanded_work", name, "this would be lost:\n" + "\n".join(lines), fix)


def unchecked(name: str, error: NucleicError | OSError) -> NucleicError:
    fix = f"mend that; or remove the session and keep its folder with: nucleic rm --force {name}"
    return _refusal("unchecked", name, f"its work cannot be checked: {cause_of(error)}", fix)


def absent(name: str, worktree: str) -> NucleicError:
    fix = f"rebuild it with: nucleic resume {name}; or go on without it: nucleic rm --force {name}"
    return _refusal(
        "worktree_missing", name, f"its worktree {worktree} is not there to check.", fix
    )


def not_landed(name: str) -> NucleicError:
    return _refusal("not_landed", name, "its work has not all landed.", f"nucleic diff {name}")


def damaged(session: Session) -> NucleicError:
    fix = f"remove the session and keep its worktree with: nucleic rm --force {session.id}"
    return _refusal("damaged", session.name, f"it is damaged. {session.reason}", fix)


def still_alive(name: str, alive: Iterable[Identity]) -> NucleicError:
    pids = ", ".join(map(str, sorted(process.pid for process in alive)))
    fix = f"end them, then: nucleic rm {name}"
    return _refusal("still_running", name, f"these processes of its would not end: {pids}.", fix)


def teardown_failed(name: str, ran: ScriptResult) -> NucleicError:
    last_words = ran.excerpt
    cause = f"its teardown command {ran.failure}" + (f": {last_words}" if last_words else ".")
    fix = f"it is stopped; mend that and run this again, or: nucleic rm --force {name}"
    fix += f" (all its output: {output_command(name, 'teardown')})"
    return _refusal("teardown_failed", name, cause, fix)


def cause_of(error: NucleicError | OSError) -> str:
    if isinstance(error, NucleicError):
        return error.message
    return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."


def _refusal(code: str, name: str, cause: str, fix: str) -> NucleicError:
    message = well_formed(f"{name} was not removed, because {cause}")
    return NucleicError(code, message, fix, Exit.REFUSED)
