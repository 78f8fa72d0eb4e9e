"""The errors that say why a session was not removed, and what to do about it."""

from collections.abc import Iterable

from nucleic.core.advice import Advice, NextCommand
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
    fix = Advice("remove it and keep a rescue copy with: ", NextCommand("rm", "--force", name))
    if unsaved.commits or unsaved.files:
        fix = Advice("land it with: ", NextCommand("merge", name), "; or ", fix)
    return _refusal("unlanded_work", name, "this would be lost:\n" + "\n".join(lines), fix)


def unchecked(name: str, error: NucleicError | OSError) -> NucleicError:
    fix = Advice(
        "fix that; or remove the session and keep its folder with: ",
        NextCommand("rm", "--force", name),
    )
    return _refusal("unchecked", name, f"its work cannot be checked: {cause_of(error)}", fix)


def absent(name: str, worktree: str) -> NucleicError:
    fix = Advice(
        "rebuild it with: ",
        NextCommand("resume", name),
        "; or go on without it: ",
        NextCommand("rm", "--force", name),
    )
    return _refusal(
        "worktree_missing",
        name,
        f"its worktree {worktree} is missing, so it cannot be checked.",
        fix,
    )


def not_landed(name: str) -> NucleicError:
    return _refusal(
        "not_landed", name, "its work has not all landed.", Advice(NextCommand("diff", name))
    )


def damaged(session: Session) -> NucleicError:
    fix = Advice(
        "remove the session and keep its worktree with: ", NextCommand("rm", "--force", session.id)
    )
    return _refusal("damaged", session.name, f"it is damaged. {session.reason}", fix)


def still_alive(name: str, alive: Iterable[Identity]) -> NucleicError:
    pids = ", ".join(map(str, sorted(process.pid for process in alive)))
    fix = Advice("end them, then: ", NextCommand("rm", name))
    return _refusal(
        "still_running", name, f"some of its processes could not be ended: {pids}.", fix
    )


def teardown_failed(name: str, ran: ScriptResult) -> NucleicError:
    last_output = ran.excerpt
    cause = f"its teardown command {ran.failure}" + (f": {last_output}" if last_output else ".")
    fix = Advice(
        "the session is stopped; fix the command and try again, or: ",
        NextCommand("rm", "--force", name),
    )
    fix += f" (all its output: {output_command(name, 'teardown')})"
    return _refusal("teardown_failed", name, cause, fix)


def not_removed(name: str) -> NucleicError:
    fix = Advice("list the removed sessions with: ", NextCommand("ls", "--status", "archived"))
    return _not_restored("not_removed", name, "it has not been removed.", fix)


def pruned(name: str, session_id: str) -> NucleicError:
    fix = Advice(
        "read its conversation with: ",
        NextCommand("logs", session_id),
        "; or start a new session with: ",
        NextCommand("run"),
    )
    return _not_restored("pruned", name, "its files have been pruned.", fix)


def repository_gone(name: str, repo: str) -> NucleicError:
    fix = Advice("if it was moved, run this in its new folder: ", NextCommand("repair"))
    return _not_restored("repository_missing", name, f"its repository {repo} is gone.", fix)


def place_taken(name: str, other: Session) -> NucleicError:
    fix = Advice("once that one is done, remove it with: ", NextCommand("rm", other.id))
    return _not_restored("place_taken", name, f"the session {other.name} now has its folder.", fix)


def cause_of(error: NucleicError | OSError) -> str:
    if isinstance(error, NucleicError):
        return error.message
    return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."


def _not_restored(code: str, name: str, cause: str, fix: str) -> NucleicError:
    return NucleicError(code, f"{name} was not restored, because {cause}", fix, Exit.REFUSED)


def _refusal(code: str, name: str, cause: str, fix: str) -> NucleicError:
    message = well_formed(f"{name} was not removed, because {cause}")
    return NucleicError(code, message, fix, Exit.REFUSED)
