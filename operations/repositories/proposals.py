"""Proposes a `.nucleic.toml` from a repository's own files, and writes it once it is accepted."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import tomlkit

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.limits import CONFIG_BYTES_MAX
from nucleic.core.text.decoding import decode_text
from nucleic.core.text.jsonlines import well_formed
from nucleic.operations.caller import Caller
from nucleic.operations.repositories import toolchains, trust
from nucleic.operations.repositories.results import ProposedSettings
from nucleic.operations.repositories.toolchains import Files, Step
from nucleic.operations.results import RepoSettings
from nucleic.store.config import repo_config
from nucleic.worktrees.git import Git

# A project in one of these folders is rarely what the repository's own tests need.
_SIDE_FOLDERS = re.compile(
    r"[._-].*|docs?|examples?|samples?|tests?|testdata|fixtures|templates?|vendor|third.party", re.I
)
_COMMENTS = {
    "setup": "Runs in each new worktree, before the agent starts.",
    "check": "Runs on the merged result. The work lands only if it passes.",
}


def propose(caller: Caller, folder: str | os.PathLike[str] | None) -> ProposedSettings:
    repo = trust.checkout_at(caller, folder)[1]
    steps = list(_steps(_project_files(Git(repo, caller.env))))
    setup, check = (
        " && ".join(s.command for s in steps if s.purpose == purpose and s.command) or None
        for purpose in _COMMENTS
    )
    path = Path(repo, repo_config.FILE_NAME)
    return ProposedSettings(
        path=str(path),
        exists=os.path.lexists(path),
        setup=setup,
        check=check,
        reasons=[_sentence(step) for step in sorted(steps, key=lambda s: s.purpose != "setup")],
        text=_file_text(setup, check),
    )


def write(caller: Caller, shown: ProposedSettings) -> RepoSettings:
    """Writes the commands that were shown, whatever the repository's files say by now."""
    repo = trust.checkout_at(caller, Path(shown.path).parent)[1]
    path, text = Path(repo, repo_config.FILE_NAME), _file_text(shown.setup, shown.check)
    if not text:
        raise NucleicError(
            "nothing_to_propose",
            f"{path} was not written, because no set-up or check could be told from the files.",
            Advice('write check = "COMMAND" in it yourself, then: ', NextCommand("trust")),
            Exit.REFUSED,
        )
    try:
        file = repo_config.create_repo_file(repo, text)
    except FileExistsError:
        raise NucleicError(
            "config_exists",
            f"Nothing was written, because {path} exists already.",
            Advice("edit it yourself, then: ", NextCommand("trust", "--repo", repo)),
            Exit.REFUSED,
        ) from None
    except OSError as error:
        raise NucleicError(
            "write_failed",
            f"{path} cannot be written: {error.strerror}.",
            "free some space, or correct the folder's permissions",
        ) from None
    return trust.record(caller, file)


def _project_files(git: Git) -> dict[str, dict[str, str]]:
    """Reads the top folder and those directly below it, by folder.

    Ignored files are left out, because a new worktree will not have them.
    """
    names = (*toolchains.READ, *toolchains.NOTICED)
    patterns = [f":(glob){below}{name}" for below in ("", "*/") for name in names]
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--")
    found: dict[str, dict[str, str]] = {"": {}}
    for path in sorted((git.query(*listing, *patterns) or "").split("\0")[:-1]):
        folder, name = os.path.split(path)
        file, is_readable_name = Path(git.cwd, path), well_formed(folder) == folder
        if file.is_file() and is_readable_name and not _SIDE_FOLDERS.fullmatch(folder):
            found.setdefault(folder, {})[name] = _text_of(file) if name in toolchains.READ else ""
    return found


def _text_of(file: Path) -> str:
    try:
        with file.open("rb") as opened:
            data = opened.read(CONFIG_BYTES_MAX)
    except OSError as error:
        raise NucleicError(
            "unreadable_file",
            f"Nothing was proposed, because {file} cannot be read: {error.strerror}.",
            "correct its permissions",
        ) from None
    try:
        return decode_text(data)
    except ValueError:  # The names that matter are ASCII, whatever encoding the comments have.
        return data.decode("latin-1").replace("\r\n", "\n")


def _steps(folders: Mapping[str, Files]) -> Iterator[Step]:
    top = folders[""]
    by_make = [step for step in toolchains.TOOLCHAINS["make"](top) if step.command]
    makefile = toolchains.makefile_in(top)
    for name, detect in toolchains.TOOLCHAINS.items():
        # A project at the top, such as a workspace, covers those of its kind below it.
        found = [("", step) for step in detect(top)]
        if not any(step.command for _, step in found) and name != "make":
            found += [(f, step) for f, files in folders.items() if f for step in detect(files)]
        for folder, step in found:
            if name != "make" and makefile and _is_run_by_make(step, by_make, top[makefile]):
                step = Step(step.purpose, None, f"{makefile} runs `{_gist(step)}` already")
            yield _inside(folder, step) if folder else step


def _is_run_by_make(step: Step, by_make: list[Step], makefile: str) -> bool:
    """Only a check can be left out, as a set-up that runs twice does no harm."""
    if step.command is None or step.purpose != "check":
        return False
    has_check = any(each.purpose == "check" for each in by_make)
    return has_check and bool(re.search(rf"^\t[^#\n]*\b{_gist(step)}\b", makefile, re.M))


def _gist(step: Step) -> str:
    words = (step.command or "").split()
    return "pytest" if "pytest" in words else " ".join(words[:2])


def _inside(folder: str, step: Step) -> Step:
    command = step.command and f"(cd {shlex.quote(folder)} && {step.command})"
    return replace(step, command=command, reason=f"in {folder}/, {step.reason}")


def _sentence(step: Step) -> str:
    if step.command is None:
        return f"Nothing is added to {step.purpose} here: {step.reason}."
    return f"{step.purpose} has `{step.command}`, because {step.reason}."


def _file_text(setup: str | None, check: str | None) -> str:
    return "\n".join(
        f"# {_COMMENTS[key]}\n{tomlkit.dumps({key: command})}"
        for key, command in (("setup", setup), ("check", check))
        if command
    )
