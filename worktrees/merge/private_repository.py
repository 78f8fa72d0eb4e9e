"""A short-lived copy of a repository, with its own refs and settings but shared objects."""

import contextlib
import os
import shutil
from pathlib import Path

from nucleic.core.transcript.events import Place
from nucleic.worktrees import objects
from nucleic.worktrees.git import Git
from nucleic.worktrees.setup.hooks import forward

# Loose refs come first, so that none is missed if git packs them meanwhile.
_COPIED = (
    "refs",
    "packed-refs",
    "reftable",
    "HEAD",
    "config",
    "config.worktree",
    "hooks",
    "shallow",
)
_LEFT_BEHIND = ("objects", "worktrees", "logs", "modules", "index", "gc.log", "gc.pid")


def create(git: Git, place: Place, folder: Path) -> Git:
    """Creates the copy in `folder`.

    New objects stay there until `objects.copy_commit` takes them to the real repository.
    """
    real = Path(place.git_dir)
    folder.mkdir(0o700)
    objects.borrow(git, folder / "objects")
    for name in _COPIED:
        _copy(real / name, folder / name)
    for entry in real.iterdir():
        is_own = entry.name in (*_COPIED, *_LEFT_BEHIND) or entry.name.startswith("nucleic-")
        # Tools keep their data beside git's own, as Git LFS does in `lfs`.
        if not is_own and (entry.is_dir() or entry.name.islower()) and entry.suffix != ".lock":
            (folder / entry.name).symlink_to(entry)
    copy = Git.of_repository(str(folder), git.env)
    _anchor_includes(copy, real)
    for key, value in (("gc.auto", "0"), ("maintenance.auto", "false")):
        copy.run("config", "--replace-all", key, value)
    return copy


def _copy(source: Path, target: Path) -> None:
    with contextlib.suppress(FileNotFoundError):  # Git deletes a loose ref when it packs it.
        if source.name == "hooks" and source.is_dir():
            _forward_hooks(source, target)
        elif source.is_dir():
            target.mkdir()
            for entry in source.iterdir():
                if entry.suffix != ".lock" and (source.name, entry.name) != ("refs", "nucleic"):
                    _copy(entry, target / entry.name)
        else:
            shutil.copyfile(source, target)


def _forward_hooks(source: Path, target: Path) -> None:
    """Fills the copy's hooks folder with scripts that run the user's hooks.

    The folder is not shared, because a `setup` that installs hooks would replace the user's with
    ones that name the copy.
    """
    target.mkdir()
    for hook in source.iterdir():
        if hook.suffix != ".sample" and hook.is_file() and os.access(hook, os.X_OK):
            forward(hook, target / hook.name)


def _anchor_includes(copy: Git, real: Path) -> None:
    """Makes the config's include paths absolute, as git resolves them from the file's folder."""
    found = copy.query("config", "--local", "-z", "--get-regexp", r"^include(if\..*)?\.path$")
    for key, _, path in (entry.partition("\n") for entry in (found or "").split("\0")[:-1]):
        if not path.startswith(("/", "~")):
            copy.run("config", "--fixed-value", "--replace-all", key, str(real / path), path)
