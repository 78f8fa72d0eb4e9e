"""A host's copy of a device's repository, in which that device's sessions are made.

A mirror's checkout holds none of the code. It holds only the settings that the device sent, and in
a second checkout the ignored files too, so that only a session which was given those gets them.
"""

import base64
import contextlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

import tomlkit

from nucleic.core.errors import Exit, NucleicError
from nucleic.store.config import repo_config
from nucleic.store.files import delete_tree, replace_file
from nucleic.store.home import Home
from nucleic.store.locks import exclusively
from nucleic.sync.travel.messages import TIPS_MAX, Checkout, Mirror, Update
from nucleic.worktrees import bundles
from nucleic.worktrees.git import Git
from nucleic.worktrees.setup.populate import INCLUDE_FILE
from nucleic.worktrees.snapshots.capture import private_commit

# The host has no LFS objects, so the files stay the pointers that they are in git.
_SETTINGS = {
    "filter.lfs.smudge": "",
    "filter.lfs.clean": "",
    "filter.lfs.process": "",
    "filter.lfs.required": "false",
}


def tips(home: Home, env: Mapping[str, str], mirror: Mirror) -> list[str]:
    """The commits that the host has, from which the device works out what to send."""
    if not (root := _root(home, mirror)).is_dir():
        return []
    newest = ("--sort=-committerdate", f"--count={TIPS_MAX}", "--format=%(objectname)")
    return (
        Git.at_root(str(root), env).run("for-each-ref", *newest, "refs/heads", "refs/sent").split()
    )


def update(home: Home, env: Mapping[str, str], sent: Update, bundle: Path | None) -> str:
    """Stores what a device sent, and returns the folder to start a session in."""
    root = _root(home, sent.mirror)
    with exclusively(home.mirrors / sent.mirror.key / "lock"):
        git = Git.at_root(str(root), env) if root.is_dir() else _create(root, env, sent.mirror)
        if (
            sent.branch is not None
            and git.query("check-ref-format", "--branch", sent.branch) != sent.branch
        ):
            raise _bad("the name of its branch")
        if sent.shallow:
            file = git.path_of("shallow")
            known = file.read_text().split() if file.exists() else []
            lines = "".join(f"{each}\n" for each in sorted({*known, *sent.shallow}))
            replace_file(file, lines.encode(), durable=True)
        bundles.take(git, bundle, sent.commit, is_trusted=True)
        ref = f"refs/heads/{sent.branch}" if sent.branch else f"refs/sent/{sent.commit}"
        git.run("update-ref", ref, sent.commit)
        return str(root) if sent.checkout is None else _prepare(home, git, sent.checkout)


def _root(home: Home, mirror: Mirror) -> Path:
    return home.mirrors / mirror.key / "plain" / mirror.name


def _create(root: Path, env: Mapping[str, str], mirror: Mirror) -> Git:
    draft = root.with_name(".draft")
    with contextlib.suppress(FileNotFoundError):
        delete_tree(draft)
    draft.mkdir(0o700, parents=True)
    git = Git.at_root(str(draft), env)
    git.run("init", "--quiet", "--template=", f"--object-format={mirror.object_format}")
    for key, value in _SETTINGS.items():
        git.run("config", key, value)
    empty = private_commit(git, git.run("mktree"), [], "This checkout holds only settings")
    git.run("update-ref", "--no-deref", "HEAD", empty)
    (draft / ".gitignore").write_text("*\n")
    draft.rename(root)
    return Git.at_root(str(root), env)


def _prepare(home: Home, git: Git, checkout: Checkout) -> str:
    for key, value in (("user.name", checkout.user_name), ("user.email", checkout.user_email)):
        if value and "\0" not in value and git.query("config", "--local", key) != value:
            git.run("config", "--", key, value)
    root = Path(git.cwd)
    if checkout.ignored_files:
        root = root.parent.with_name("with-ignored-files") / root.name
        if not root.is_dir():
            git.run("worktree", "add", "--quiet", "--force", "--detach", str(root), "HEAD")
            (root / ".gitignore").write_text("*\n")
        _write_ignored(root, checkout.ignored_files)
    commands = checkout.model_dump(include={"setup", "teardown", "check"}, exclude_none=True)
    # Trust comes first, since a session that is starting meanwhile may read the file at any time.
    text = tomlkit.dumps(commands)
    repo_config.trust(home, repo_config.repo_file_of(str(root), text))
    replace_file(root / repo_config.FILE_NAME, text.encode(), durable=True)
    (folder := _inside(root, checkout.subfolder)).mkdir(parents=True, exist_ok=True)
    return str(folder)


def _write_ignored(root: Path, files: Mapping[str, str]) -> None:
    for path, content in files.items():
        (file := _inside(root, path)).parent.mkdir(0o700, parents=True, exist_ok=True)
        replace_file(file, base64.b64decode(content), durable=True)
    patterns = ("/" + re.sub(r"([\\*?\[ ])", r"\\\1", path) + "\n" for path in files)
    replace_file(root / INCLUDE_FILE, os.fsencode("".join(patterns)), durable=True)


def _inside(root: Path, path: str) -> Path:
    parts = Path(path).parts
    if os.path.isabs(path) or "\0" in path or {"..", ".git"} & {each.casefold() for each in parts}:
        raise _bad("a path")
    return root / path


def _bad(what: str) -> NucleicError:
    message = f"The code was not stored on the host, because {what} is not valid."
    return NucleicError("bad_argument", message, "upgrade Nucleic on both machines", Exit.USAGE)
