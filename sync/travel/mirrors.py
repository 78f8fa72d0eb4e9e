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
from nucleic.sync.travel.messages import (
    TIPS_MAX,
    Checkout,
    Mirror,
    Update,
    base_naming,
    is_hosts_own,
)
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
_OWN_FILES = (".gitignore", INCLUDE_FILE, repo_config.FILE_NAME)


def tips(home: Home, env: Mapping[str, str], mirror: Mirror) -> list[str]:
    """The commits that the host has, from which the device works out what to send."""
    if not (root := _root(home, mirror)).is_dir():
        return []
    newest = ("--sort=-committerdate", f"--count={TIPS_MAX}", "--format=%(objectname)")
    sent = ("refs/heads", "refs/remotes", "refs/sent")
    return Git.at_root(str(root), env).run("for-each-ref", *newest, *sent).split()


def update(home: Home, env: Mapping[str, str], sent: Update, bundle: Path | None) -> str:
    """Stores what a device sent, and returns the folder to start a session in.

    It deletes the bundle. If that is gone already, this is a repeat, and its commits are stored.
    """
    root = _root(home, sent.mirror)
    with exclusively(home.mirrors / sent.mirror.key / "lock"), contextlib.ExitStack() as at_end:
        if bundle is not None:
            at_end.callback(bundle.unlink, missing_ok=True)
        git = Git.at_root(str(root), env) if root.is_dir() else _create(root, env, sent.mirror)
        for branch in (sent.branch, sent.lands_on):
            if branch is not None and not _can_be_branch(git, branch):
                raise _bad("the name of its branch")
        if sent.shallow:
            file = git.path_of("shallow")
            known = file.read_text().split() if file.exists() else []
            lines = "".join(f"{each}\n" for each in sorted({*known, *sent.shallow}))
            replace_file(file, lines.encode(), durable=True)
        bundles.take(
            git, bundle if bundle and bundle.exists() else None, sent.commit, is_trusted=True
        )
        if sent.branch is not None:
            _point(git, f"refs/heads/{sent.branch}", sent.commit)
        elif sent.lands_on is not None:
            _point(git, f"refs/remotes/{base_naming(sent.commit, sent.lands_on)}", sent.commit)
        else:
            _point(git, f"refs/sent/{sent.commit}", sent.commit)
        return str(root) if sent.checkout is None else _prepare(home, git, sent.checkout)


def _can_be_branch(git: Git, name: str) -> bool:
    if "\0" in name or is_hosts_own(name):
        return False
    return git.query("check-ref-format", "--branch", name) == name


def _point(git: Git, ref: str, commit: str) -> None:
    """Git cannot hold both `a` and `a/b`, so one that the user has since renamed makes way."""
    if git.attempt("update-ref", ref, commit).code == 0:
        return
    listed = git.run(
        "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes"
    )
    for tip, _, other in (line.partition(" ") for line in listed.split("\n")):
        if other.startswith(f"{ref}/") or ref.startswith(f"{other}/"):
            git.run("update-ref", f"refs/sent/{tip}", tip)
            git.run("update-ref", "-d", other)
    git.run("update-ref", ref, commit)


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
    root = plain = Path(git.cwd)
    with_ignored = plain.parent.with_name("with-ignored-files") / plain.name
    if checkout.ignored_files:
        root = with_ignored
        if not (root / ".gitignore").exists():
            with contextlib.suppress(FileNotFoundError):
                delete_tree(root)  # A command that was killed has left it half-made.
            git.run("worktree", "add", "-qff", "--detach", str(root), "HEAD")
            (root / ".gitignore").write_text("*\n")
        _write_ignored(git, root, checkout)
    commands = checkout.model_dump(include={"setup", "teardown", "check"}, exclude_none=True)
    text = tomlkit.dumps(commands)
    for each in filter(Path.is_dir, (plain, with_ignored)):
        # Trust comes first, since a session that is starting may read the file at any time.
        repo_config.trust(home, repo_config.repo_file_of(str(each), text))
        replace_file(each / repo_config.FILE_NAME, text.encode(), durable=True)
    (folder := _inside(root, checkout.subfolder)).mkdir(parents=True, exist_ok=True)
    return str(folder)


def _write_ignored(git: Git, root: Path, checkout: Checkout) -> None:
    files = {
        p: _decoded(text) for p, text in checkout.ignored_files.items() if p and p not in _OWN_FILES
    }
    wanted = {_inside(root, path) for path in (*files, *_OWN_FILES)} | {root / ".git"}
    for earlier in [each for each in root.rglob("*") if each.is_file() and each not in wanted]:
        earlier.unlink()
    for path, content in files.items():
        if (file := root / path).is_dir():
            delete_tree(file)
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        replace_file(file, content, durable=True)
        file.chmod(0o700 if path in checkout.executable else 0o600)
    patterns = ["/" + re.sub(r"([\\*?\[ ])", r"\\\1", path) + "\n" for path in files]
    replace_file(root / INCLUDE_FILE, "".join(patterns).encode(), durable=True)
    # What makes the device ignore them may be a setting of its own, which does not travel.
    (excluded := git.path_of("info/exclude")).parent.mkdir(exist_ok=True)
    known = excluded.read_bytes().splitlines(keepends=True) if excluded.exists() else []
    lines = dict.fromkeys([*known, *map(str.encode, patterns)])
    replace_file(excluded, b"".join(lines), durable=True)


def _decoded(text: str) -> bytes:
    try:
        return base64.b64decode(text)
    except ValueError:
        raise _bad("an ignored file") from None


def _inside(root: Path, path: str) -> Path:
    parts = Path(path).parts
    is_outside = os.path.isabs(path) or {"..", ".git"} & {each.casefold() for each in parts}
    if is_outside or "\0" in path:
        raise _bad("a path")
    return root / path


def _bad(what: str) -> NucleicError:
    message = f"The code was not stored on the host, because {what} is not valid."
    return NucleicError("bad_argument", message, "upgrade Nucleic on both machines", Exit.USAGE)
