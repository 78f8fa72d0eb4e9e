"""The doctor's checks that a sandbox holds, and that `[sandbox]` does not undo it."""

import contextlib
import os
import sys
from collections.abc import Iterator, Mapping

from nucleic.core.errors import NucleicError
from nucleic.operations.caller import Caller
from nucleic.operations.configuration import config_or_defaults
from nucleic.operations.doctor import sandbox_trial
from nucleic.operations.doctor.findings import Verdict, ok, problem, warning
from nucleic.processes.sandbox import wrapping
from nucleic.processes.sandbox.profile import Profile, is_within
from nucleic.store.config.user_config import SandboxConfig
from nucleic.store.sessions import listing

_START_UP_FILES = (
    *("~/.profile", "~/.bashrc", "~/.bash_profile", "~/.bash_login", "~/.bash_aliases"),
    *("~/.zshenv", "~/.zprofile", "~/.zshrc", "~/.zlogin", "~/.config/fish"),
    *("/etc/profile", "/etc/profile.d"),
)
_MEMORY_MB_TRIED = 1024  # This stands in when no cap is set.


def sandbox(caller: Caller) -> Iterator[Verdict]:
    settings = config_or_defaults(caller.home).sandbox
    is_in_use = settings.default or _has_sandboxed_session(caller)
    for level, message, fix in _machine(settings, caller.env):
        if is_in_use or level == "ok":
            yield level, message, fix
        else:
            yield ok(f"{message} No sandbox is in use.", fix)
    yield from _paths(settings, caller.env)


def _has_sandboxed_session(caller: Caller) -> bool:
    with contextlib.suppress(NucleicError):  # The check of the home reports it.
        return any(session.sandbox for session in listing.current_sessions(caller.home))
    return False


def _machine(settings: SandboxConfig, env: Mapping[str, str]) -> Iterator[Verdict]:
    if sys.platform == "darwin":
        yield warning(
            "The sandbox for macOS, which uses Seatbelt, is untried: its tests have never run.",
            "do not rely on it alone; keep to --approve auto or less",
        )
    try:
        wrapping.require_possible(env, "No session can be sandboxed")
    except NucleicError as error:
        yield problem(error.message, error.fix)
        return
    if faults := sandbox_trial.faults(env):
        fix = "do not use --sandbox on this machine, and report this"
        yield problem(f"A sandbox does not work as it should: {'; '.join(faults)}.", fix)
        return
    yield ok(
        "A sandbox works: a write inside it succeeded, and a read outside, a write outside and a "
        "connection failed."
    )
    yield _memory(settings.memory_mb, env)
    if os.geteuid() == 0:
        yield warning(
            "Nucleic runs as root, so a sandbox can read root's own files in /etc and the other "
            "system folders.",
            "run Nucleic as an ordinary user",
        )


def _memory(wanted_mb: int | None, env: Mapping[str, str]) -> Verdict:
    if wrapping.can_cap_memory(Profile({}, memory_mb=wanted_mb or _MEMORY_MB_TRIED), env):
        if wanted_mb is None:
            return ok("A sandbox's memory can be capped here.", "set memory_mb under [sandbox]")
        return ok(f"Each sandbox's memory is capped at {wanted_mb} MB.")
    needs = "That needs Linux, with a systemd user manager that may control memory."
    if wanted_mb is None:
        return ok(f"A sandbox's memory cannot be capped here. {needs}")
    return warning(
        f"memory_mb = {wanted_mb} cannot be applied here. {needs}",
        "run Nucleic in a systemd login session, or take memory_mb out of [sandbox]",
    )


def _paths(settings: SandboxConfig, env: Mapping[str, str]) -> Iterator[Verdict]:
    for path in settings.read:
        if not os.path.exists(_real(path, env)):
            yield warning(
                f"[sandbox] read names {path}, which does not exist.", "correct it, or take it out"
            )
    for path in settings.write:
        if opened := _danger_of_writing(_real(path, env), env):
            yield warning(
                f"[sandbox] write names {path}, which lets an agent change {opened}, and so have "
                "its code run outside the sandbox.",
                "name only the folder that the agent needs",
            )


def _danger_of_writing(path: str, env: Mapping[str, str]) -> str | None:
    def overlaps(other: str) -> bool:
        return is_within(real := _real(other, env), [path]) or is_within(path, [real])

    if is_within(_real("~/", env), [path]):
        return "your whole home"
    for folder in filter(os.path.isabs, env.get("PATH", "").split(os.pathsep)):
        if overlaps(folder):
            return f"the programs in {folder}, which is on your PATH"
    return next((f"{file}, which a shell runs" for file in _START_UP_FILES if overlaps(file)), None)


def _real(path: str, env: Mapping[str, str]) -> str:
    home = env.get("HOME") or os.path.expanduser("~")
    return os.path.realpath(home + path[1:] if path.startswith("~/") else path)
