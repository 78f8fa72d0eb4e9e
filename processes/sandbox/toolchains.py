"""Finds the folders that the programs on PATH need in order to run."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence

from nucleic.processes.sandbox.profile import is_within
from nucleic.processes.sandbox.resolving import SYSTEM_FOLDERS

_PROGRAM_FOLDERS = ("bin", "sbin", "shims", "condabin")
# One of these beside a folder of programs shows that its parent is an installation, and not a
# project or a folder of personal files that happens to have a `bin`.
_INSTALLATION_MARKS = (
    *("pyvenv.cfg", "conda-meta", "Cellar", "libexec", "versions", "installs", "pkg/tool"),
    *("lib/node_modules", "lib/jvm.cfg", "lib/rustlib", "lib/ruby", "lib/pkgconfig", "tools/image"),
)
# Some version managers keep their toolchains apart from their programs. Each row gives a program,
# the variable that moves the folder, and the folder's usual place.
_TOOLCHAIN_STORES = (
    ("rustup", "RUSTUP_HOME", "~/.rustup"),
    ("uv", "UV_PYTHON_INSTALL_DIR", "~/.local/share/uv/python"),
    ("pyenv", "PYENV_ROOT", "~/.pyenv"),
    ("rbenv", "RBENV_ROOT", "~/.rbenv"),
    ("asdf", "ASDF_DATA_DIR", "~/.asdf"),
    ("mise", "MISE_DATA_DIR", "~/.local/share/mise"),
    ("volta", "VOLTA_HOME", "~/.volta"),
)


def readable(env: Mapping[str, str], programs: Iterable[str], private: Sequence[str]) -> list[str]:
    """Lists what PATH and `programs` lead to. No folder that holds a `private` path is listed."""
    home = env.get("HOME", "")
    # ~/.local looks like an installation, but it also holds the data of every application.
    private = [os.path.realpath(path) for path in (*private, f"{home}/.local/share") if path]
    found = [path for folder in _path_folders(env) for path in _for_folder(folder, private)]
    found += (path for program in programs for path in _for_program(program, private))
    found += _stores(env).values()
    found += [f"{home}/.local/lib", env.get("NVM_DIR", ""), env.get("JAVA_HOME", "")]
    return [path for path in found if os.path.isabs(path) and not _holds_any(path, private)]


def locations(env: Mapping[str, str]) -> dict[str, str]:
    """Returns the variables that lead version managers to their toolchains under another HOME."""
    packages = f"{env.get('HOME', '')}/.local"
    has_packages = os.path.isdir(f"{packages}/lib")
    return _stores(env) | ({"PYTHONUSERBASE": packages} if has_packages else {})


def own_python() -> tuple[str, list[str]]:
    """Returns the interpreter that runs Nucleic, and what it needs to read."""
    program = os.path.realpath(sys.executable)
    return program, [program, os.path.join(sys.base_prefix, "lib"), os.path.dirname(os.__file__)]


def _path_folders(env: Mapping[str, str]) -> list[str]:
    entries = env.get("PATH", os.defpath).split(os.pathsep)
    return [os.path.normpath(each) for each in entries if os.path.isabs(each)]


def _stores(env: Mapping[str, str]) -> dict[str, str]:
    folders, found = _path_folders(env), {}
    for program, variable, usual in _TOOLCHAIN_STORES:
        store = env.get(variable) or env.get("HOME", "") + usual.removeprefix("~")
        is_on_path = (is_within(f, [store]) or os.path.exists(f"{f}/{program}") for f in folders)
        if os.path.isdir(store) and any(is_on_path):
            found[variable] = store
    return found


def _for_folder(folder: str, private: Sequence[str]) -> Iterator[str]:
    # These have thousands of links, which lead to the system's own folders.
    if is_within(folder, SYSTEM_FOLDERS) and not folder.startswith(("/usr/local/", "/opt/")):
        return
    yield folder
    yield from _installation(folder, private)
    with contextlib.suppress(OSError):
        yield from _for_links(folder, os.stat(folder).st_mtime_ns, tuple(private))


@functools.lru_cache(maxsize=256)
def _for_links(folder: str, changed_ns: int, private: tuple[str, ...]) -> list[str]:
    """Every git command asks again, so the answer is kept until the folder changes."""
    with os.scandir(folder) as entries:
        links = [entry.path for entry in entries if entry.is_symlink()]
    # Most links lead straight to the system's own folders, which is quicker to see than to resolve.
    links = [link for link in links if not os.readlink(link).startswith(("/usr/bin/", "/bin/"))]
    links = [link for link in links if not is_within(os.path.realpath(link), SYSTEM_FOLDERS)]
    return [path for link in links for path in _for_program(link, private)]


def _for_program(
    program: str, private: Sequence[str], *, is_interpreter: bool = False
) -> list[str]:
    real = os.path.realpath(program)
    if not os.path.isfile(real):
        return []
    found = [program]
    for spelling in (program, real):
        found += _installation(os.path.dirname(spelling), private)
    outside, packages, _ = real.partition("/node_modules/")
    if packages:
        found.append(f"{outside}/node_modules")
    if not is_interpreter:  # A program that pipx or uv installed names its own Python.
        with contextlib.suppress(OSError), open(real, "rb") as file:
            first, *_ = os.fsdecode(file.readline(1024)).split() or [""]
            if first.startswith("#!/") and "\0" not in first:
                found += _for_program(first[2:], private, is_interpreter=True)
    return found


def _installation(folder: str, private: Sequence[str]) -> list[str]:
    parent, name = os.path.split(folder)
    if name == ".bin" and os.path.basename(parent) == "node_modules":
        return [parent]
    if name not in _PROGRAM_FOLDERS or _holds_any(parent, private):
        return []
    is_marked = any(os.path.exists(f"{parent}/{mark}") for mark in _INSTALLATION_MARKS)
    return [parent] if is_marked else []


def _holds_any(folder: str, private: Sequence[str]) -> bool:
    real = os.path.realpath(folder)
    return any(is_within(path, [real]) for path in private)
