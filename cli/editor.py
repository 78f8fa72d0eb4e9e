"""Opens a session's files in the user's editor."""

import contextlib
import os
import shlex
import signal
import subprocess
from collections.abc import Sequence

from nucleic.core.errors import NucleicError

# Most editors take `+LINE FILE`. These take `FILE:LINE` instead, some of them after a flag.
_FLAGS_BEFORE_FILE_AND_LINE = {
    **dict.fromkeys(("code", "code-insiders", "codium", "cursor", "windsurf"), ("--goto",)),
    **dict.fromkeys(("subl", "zed", "hx", "helix"), ()),
}
_TAKE_LINE_OPTION = ("idea", "pycharm", "webstorm", "goland", "clion", "kate", "mate", "xed")
_CANNOT_RUN = (126, 127)


def open_in_editor(worktree: str, paths: Sequence[str], *, line: int | None = None) -> None:
    """Runs $VISUAL or $EDITOR on this terminal, and waits for it. `line` applies to a single file.

    `paths` are relative to the worktree. Those that are gone, or lead out of it, are left out.
    """
    editor = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    if not editor:
        raise NucleicError(
            "no_editor",
            "No editor was opened, because neither VISUAL nor EDITOR is set.",
            "name yours in your shell's profile, as in: export EDITOR=nano",
        )
    root = os.path.realpath(worktree)
    resolved = (os.path.realpath(os.path.join(root, path)) for path in paths)
    files = [file for file in resolved if file.startswith(f"{root}/") and os.path.isfile(file)]
    if not files:
        raise NucleicError(
            "nothing_to_edit",
            "No editor was opened, because the files were deleted or lie outside the worktree.",
            f"look in {shlex.quote(worktree)}",
        )
    words = _at_line(editor, files[0], line) if line and len(files) == 1 else files
    # As in git, the setting is a shell command. The paths are arguments, so no shell reads them.
    argv = ["/bin/sh", "-c", f'{editor} "$@"', "editor", *words]
    with contextlib.ExitStack() as at_end:
        with contextlib.suppress(ValueError):  # Only the main thread may set a handler.
            earlier = signal.signal(signal.SIGINT, lambda _number, _frame: None)
            at_end.callback(signal.signal, signal.SIGINT, earlier)  # Ctrl-C is the editor's.
        code = subprocess.run(argv, cwd=root).returncode
    if code != 0:
        how = "could not be started" if code in _CANNOT_RUN else f"exited with {code}"
        raise NucleicError(
            "editor_failed", f"Your editor, {editor}, {how}.", "check VISUAL and EDITOR"
        )


def _at_line(editor: str, file: str, line: int) -> list[str]:
    program = editor
    with contextlib.suppress(ValueError):  # The shell reports an unclosed quote.
        program = os.path.basename(shlex.split(editor)[0])
    if program in _FLAGS_BEFORE_FILE_AND_LINE:
        return [*_FLAGS_BEFORE_FILE_AND_LINE[program], f"{file}:{line}"]
    return ["--line", str(line), file] if program in _TAKE_LINE_OPTION else [f"+{line}", file]
