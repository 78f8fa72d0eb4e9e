"""Runs the hooks of the user's checkout in Nucleic's worktrees too.

Git resolves a relative `core.hooksPath` in each worktree, and says nothing when it is missing
there. Husky's folder is ignored by git, so without help no new worktree would have any hooks.
"""

import filecmp
import os
import shlex
from pathlib import Path

from nucleic.worktrees.git import Git

# Hook managers read these from the worktree's root, and people often keep them out of git.
_MANAGER_SETTINGS = (
    "/lefthook*.*",
    "/.lefthook*",
    "/.config/lefthook*.*",
    "/.pre-commit-config.y*ml",
    "/.overcommit.yml",
    "/.local-overcommit.yml",
)
_COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg")


def ignored_files_needed(checkout: Git) -> list[str]:
    """Returns patterns for the files that a new worktree needs for its commits to run hooks."""
    folder = relative_folder(checkout)
    own = [] if folder is None else ["/" + "".join(f"\\{c}" if c in "*?[\\" else c for c in folder)]
    return [*own, *_MANAGER_SETTINGS]


def with_users_hooks(git: Git, repo: str) -> Git:
    """Returns a Git that runs the hooks of the checkout `repo`, not copies the agent edited."""
    tools = os.path.join(repo, "node_modules", ".bin")
    if os.path.isdir(tools):  # Lefthook and lint-staged live there, and `setup` may not be set.
        git = git.having(PATH=os.pathsep.join([git.env.get("PATH", os.defpath), tools]))
    folder = _users_folder(git, repo)
    if folder is None:
        return git
    # Husky's hooks are in `.husky/_`, and run the scripts beside that folder.
    needed = folder.parent if folder.name == "_" else folder
    return git.reading(str(needed)).configured({"core.hooksPath": str(folder)})


def without_post_commit(git: Git, folder: Path) -> Git:
    """Returns a Git that runs every hook but `post-commit`.

    The commit may never land, and that hook might push or deploy it.
    """
    folder.mkdir(exist_ok=True)
    hooks = git.path_of("hooks")
    for hook in hooks.iterdir() if hooks.is_dir() else ():
        if hook.name != "post-commit" and hook.is_file() and os.access(hook, os.X_OK):
            forward(hook, folder / hook.name)
    return git.configured({"core.hooksPath": str(folder)})


def forward(hook: Path, script: Path) -> None:
    """Writes a script that runs the hook. A link would not do: many hooks use their own path."""
    script.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.quote(str(hook))} "$@"\n'))
    script.chmod(0o700)


def may_run_on_commit(git: Git) -> bool:
    if git.query("config", "core.hooksPath") is not None:
        return True  # The hooks folder may not exist until `setup` has run.
    hooks = git.path_of("hooks")
    return any(os.access(hooks / name, os.X_OK) for name in _COMMIT_HOOKS)


def _users_folder(git: Git, repo: str) -> Path | None:
    """Returns the hooks folder of the user's checkout, if git has to be pointed at it."""
    checkout = Git.at_root(repo, git.env)
    setting = (
        checkout.query("config", "--type=path", "core.hooksPath") if os.path.isdir(repo) else None
    )
    if setting is None or not (theirs := Path(repo, setting)).is_dir():
        return None
    ours = git.path_of("hooks")
    is_tracked = checkout.query("ls-files", "--others", "--", setting) == ""
    # A tracked hook may find the files to check from its own path, so prefer the worktree's copy if
    # it is identical.
    return None if is_tracked and _has_same_files(theirs, ours) else theirs


def _has_same_files(theirs: Path, ours: Path) -> bool:
    names = _files_in(theirs)
    if _files_in(ours) != names:  # A hook that the agent has added must not run either.
        return False
    same = filecmp.cmpfiles(theirs, ours, names, shallow=False)[0]
    return same == names and all(
        os.access(theirs / name, os.X_OK) == os.access(ours / name, os.X_OK) for name in names
    )


def _files_in(folder: Path) -> list[str]:
    files = (file for file in folder.rglob("*") if file.is_file())
    # Python writes these when a hook imports a module beside it.
    return sorted(str(file.relative_to(folder)) for file in files if file.suffix != ".pyc")


def relative_folder(checkout: Git) -> str | None:
    setting = checkout.query("config", "--type=path", "core.hooksPath")
    folder = os.path.normpath(setting or ".")
    return None if os.path.isabs(folder) or folder.split("/")[0] in (".", "..") else folder
