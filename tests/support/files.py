"""Writes and reads the files and shell scripts that a test needs."""

import contextlib


def numbered(**replaced):
    """Twenty lines, such as `l3`, of which those named read otherwise."""
    return "".join(f"{replaced.get(f'l{n}', f'line {n}')}\n" for n in range(1, 21))


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def make_executable(path):
    """For all who may read it, as git would under any umask."""
    mode = path.stat().st_mode
    path.chmod(mode | (mode & 0o444) >> 2)


def files_of(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != ".git")
    return {str(p.relative_to(folder)): (p.read_bytes(), p.stat().st_mode) for p in paths}


def files_holding(text, *folders):
    """Searches folders in which a running service may be replacing or deleting files."""
    found = []
    for path in (path for folder in folders for path in folder.rglob("*")):
        with contextlib.suppress(FileNotFoundError):
            if path.is_file() and text.encode() in path.read_bytes():
                found.append(path)
    return found


def program(path, script):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path
