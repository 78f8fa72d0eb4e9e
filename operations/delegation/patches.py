"""Hands a delegated session's work over as a patch, in a file that even a sandbox can read."""

import contextlib
import os
import tempfile

from nucleic.core.limits import DELEGATION_TEXT_CHARS_MAX
from nucleic.core.model import Json
from nucleic.core.session.info import Session
from nucleic.core.text.jsonlines import well_formed
from nucleic.operations.caller import Caller
from nucleic.operations.delegation.delegators import Delegator
from nucleic.operations.review import diffs
from nucleic.processes.sandbox import records
from nucleic.store.transcript.loading import load
from nucleic.worktrees.sandboxed.confinement import own_folders


def work_of(caller: Caller, delegator: Delegator, child: Session, turn: int | None) -> Json:
    options = diffs.DiffOptions(turn, patch=True, binary=True, unseen=False, paths=())
    found = diffs.diff(caller, caller.home.session(child.id), None, options)
    patch, files, room = found.patch or "", [], DELEGATION_TEXT_CHARS_MAX
    for file in found.files:
        line = f"{file.status} {file.path}"
        if (room := room - len(line)) >= 0:
            files.append(line)
    # Part of a patch might apply and lose work, so it is given whole or not at all.
    fits = len(patch) <= DELEGATION_TEXT_CHARS_MAX and well_formed(patch) == patch
    if not fits:
        caller.notify("The patch is too long or not text, so only `patch_file` has it.")
    return {
        "name": child.name,
        "status": child.status,
        "files_changed": len(found.files),
        "files": files,
        "lines_added": found.lines_added,
        "lines_removed": found.lines_removed,
        "patch": patch if fits else None,
        "patch_file": _save(caller, delegator, child, os.fsencode(patch)) if patch else None,
    }


def _save(caller: Caller, delegator: Delegator, child: Session, patch: bytes) -> str:
    parent = load(delegator.parent).state.setup if delegator.parent else None
    record = records.find(parent.place.worktree) if parent and parent.sandbox else None
    if record is None:
        folder = caller.env.get("TMPDIR") or None
        descriptor, path = tempfile.mkstemp(".patch", f"nucleic-{child.id}-", folder)
    else:
        path = str(own_folders(record)[1] / f"{child.name}.patch")
        descriptor = _create_in_sandbox(path)
    with open(descriptor, "wb") as file:
        file.write(patch)
    return path


def _create_in_sandbox(path: str) -> int:
    """The agent can write in that folder, so no link that it may have left there is followed."""
    parent, name = os.path.split(path)
    folder = os.open(parent, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(name, dir_fd=folder)
        return os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
    finally:
        os.close(folder)
