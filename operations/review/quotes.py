"""Reads the lines that a comment is made on."""

import contextlib
import errno
import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass, replace

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.limits import CHECKPOINT_FILE_BYTES_MAX, MIB
from nucleic.core.session.state import State
from nucleic.core.text.display import counted, cut
from nucleic.core.text.excerpts import LINE_CHARS_MAX
from nucleic.core.text.jsonlines import well_formed
from nucleic.operations.caller import Caller
from nucleic.operations.review import paths
from nucleic.operations.session_lock import worktree_git
from nucleic.worktrees import history
from nucleic.worktrees.objects import quarantined
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.review import patches
from nucleic.worktrees.snapshots.capture import snapshot

LINES_MAX = 200
_PATH_CHARS_MAX = 4096
_LINE_NUMBER_MAX = 1_000_000_000


@dataclass(frozen=True)
class Lines:
    path: str
    first: int
    last: int
    removed: bool


def checked(state: State, lines: Lines) -> Lines:
    """Returns the lines with a path from the top of the worktree, or refuses them."""
    if not 1 <= lines.first <= lines.last <= _LINE_NUMBER_MAX:
        raise _refusal(
            f"{lines.first}-{lines.last} is not a range of lines.",
            "count from 1, and give the first line before the last",
        )
    if lines.last - lines.first >= LINES_MAX:
        raise _refusal(f"A comment can be on at most {LINES_MAX} lines.", "choose fewer lines")
    path = paths.inside(state.setup.place.worktree, lines.path)
    if len(path) > _PATH_CHARS_MAX or ".git" in path.casefold().split("/"):
        raise _refusal(f"{cut(path, 200)!r} is not one of the session's files.", _listing(state))
    return replace(lines, path=path)


def quote_of(caller: Caller, state: State, lines: Lines, shown: Sequence[str] | None) -> list[str]:
    """Returns the lines to quote. `shown` is those lines as a front end showed them."""
    if shown is None:
        shown = _read(caller, state, lines)
    elif isinstance(shown, str) or len(shown) > LINES_MAX:
        raise _refusal(f"A quote is a list of at most {LINES_MAX} lines.", "choose fewer lines")
    return [well_formed(cut(line.rstrip("\r\n"), LINE_CHARS_MAX)) for line in shown]


def _read(caller: Caller, state: State, lines: Lines) -> list[str]:
    name = repr(lines.path)
    data = _old_file(caller, state, lines.path) if lines.removed else _file(state, lines.path)
    if len(data) > CHECKPOINT_FILE_BYTES_MAX or b"\0" in data[:8000]:  # This is git's own test.
        raise _refusal(
            f"{name} is binary or over {CHECKPOINT_FILE_BYTES_MAX // MIB} MiB in size.",
            Advice("write about it with: ", NextCommand("send", state.setup.name, "TEXT")),
        )
    # Only a line feed ends a line, as in a diff.
    found = data.decode(errors="replace").removesuffix("\n").split("\n") if data else []
    if lines.last > len(found):
        raise _refusal(
            f"{name} {'had' if lines.removed else 'has'} {counted(len(found), 'line')}, "
            f"so there is no line {lines.last}.",
            Advice("see its lines with: ", NextCommand("diff", state.setup.name, "--", lines.path)),
        )
    return found[lines.first - 1 : lines.last]


def _file(state: State, path: str) -> bytes:
    """Opens each part of the path from the one before, so that no link is ever followed."""
    try:
        with contextlib.ExitStack() as opened:
            descriptor = os.open(state.setup.place.worktree, os.O_RDONLY)
            opened.callback(os.close, descriptor)
            for name in path.split("/"):
                flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
                descriptor = os.open(name, flags, dir_fd=descriptor)
                opened.callback(os.close, descriptor)
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                raise _refusal(f"{path!r} is not a file.", _listing(state))
            with open(descriptor, "rb", closefd=False) as file:
                return file.read(CHECKPOINT_FILE_BYTES_MAX + 1)
    except FileNotFoundError:
        raise _refusal(
            f"{state.setup.name} has no file {path!r}.",
            Advice("add --removed if it was deleted, or ", _listing(state)),
        ) from None
    except OSError as error:
        cause = "it is behind a symbolic link" if error.errno == errno.ELOOP else error.strerror
        raise _refusal(f"{path!r} cannot be read: {cause}.", _listing(state)) from None


def _old_file(caller: Caller, state: State, path: str) -> bytes:
    with quarantined(worktree_git(caller, state)) as git:
        files = snapshot(git).commit
        start = history.starting_point(git, Refs(state.id), state.setup.place, files)
        old_names = {change.path: change.old_path for change in patches.changes(git, start, files)}
        found = git.attempt("cat-file", "blob", f"{start}:{old_names.get(path) or path}")
    if found.code != 0:
        raise _refusal(f"There was no file {path!r} before this work.", "leave out --removed")
    return found.stdout


def _listing(state: State) -> Advice:
    return Advice("list the changed files with: ", NextCommand("diff", state.setup.name, "--stat"))


def _refusal(message: str, fix: str) -> NucleicError:
    return NucleicError("bad_lines", message, fix, Exit.USAGE)
