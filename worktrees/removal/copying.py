"""Copies an agent's files to and from the rescue folder, without ever going through a link.

A link on either side may lead anywhere, and a path may have come from an index that the agent
edited. Nothing of the session may be running meanwhile.
"""

import os
import shutil
from pathlib import Path


def copy(source_root: Path, target_root: Path, path: str) -> None:
    """Copies a file or a folder, by hard links where possible, which need no time or space."""
    if is_inside(source_root, path):
        parent, _, name = path.rpartition("/")
        _copy(source_root / path, made_folder(target_root, parent) / name, may_link=True)


def copy_contents(source: Path, target: Path, *, may_link: bool = True) -> None:
    for child in source.iterdir():
        _copy(child, target / child.name, may_link=may_link)


def is_inside(root: Path, path: str) -> bool:
    """Whether the path stays under `root`, with no link before its last part."""
    if {"", ".", ".."} & set(path.split("/")):
        return False
    return not any((root / parent).is_symlink() for parent in Path(path).parents[:-1])


def made_folder(root: Path, path: str) -> Path:
    """Makes a real folder at `path`, in place of any file or link on the way."""
    root.mkdir(parents=True, exist_ok=True)
    for name in filter(None, path.split("/")):
        if (root := root / name).is_symlink() or root.is_file():
            root.unlink()
        root.mkdir(exist_ok=True)
    return root


def _copy(source: Path, target: Path, *, may_link: bool) -> None:
    if source.is_dir() and not source.is_symlink():
        copy_contents(source, made_folder(target.parent, target.name), may_link=may_link)
        return
    if target.is_dir() and not target.is_symlink():
        if target.name == ".git":
            return  # An earlier attempt has put the repository in place of this link to it.
        target.rename(target.with_name(f"{target.name}.earlier-{os.urandom(4).hex()}"))
    target.unlink(missing_ok=True)
    if source.is_symlink():
        target.symlink_to(source.readlink())
    elif source.is_file() and not may_link:
        shutil.copy2(source, target)
    elif source.is_file():  # Sockets and pipes have no content to keep.
        try:
            os.link(source, target)
        except OSError:
            shutil.copy2(source, target)
