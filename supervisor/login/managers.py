"""Talks to the login managers, systemd and launchd, through their own commands."""

import os
import shutil
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from nucleic.core.errors import NucleicError
from nucleic.core.text.display import one_line
from nucleic.processes import children
from nucleic.supervisor.login import units
from nucleic.supervisor.login.results import Caveat

_ANSWER_TIMEOUT_S = units.STOP_TIMEOUT_S + 5.0
_POLL_S = 0.1


class Manager(ABC):
    """Controls one home's job in a login manager. A failed action raises `NucleicError`."""

    name: ClassVar[str]
    program: ClassVar[str]

    def __init__(self, key: str, env: Mapping[str, str], file: Path | None = None) -> None:
        self._key = key
        self._env = env
        self.file = file or self.usual_file()

    @abstractmethod
    def usual_file(self) -> Path: ...

    @abstractmethod
    def render(self, job: units.Job) -> str: ...

    @abstractmethod
    def check_reachable(self) -> None: ...

    @abstractmethod
    def enable(self) -> None:
        """Makes the current unit file start at login."""

    @abstractmethod
    def remove(self) -> None:
        """Undoes `enable` and deletes the file, even where the manager cannot be reached."""

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def stop(self) -> None:
        """Ends only the supervisor, and cancels any pending restart."""

    @abstractmethod
    def caveats(self) -> list[Caveat]:
        """Returns warnings about the processes that a logout would end."""

    def _user_home(self) -> Path:
        return Path(self._env.get("HOME") or Path.home()).absolute()

    def _run(self, program: str, *args: str) -> str:
        path = shutil.which(program, path=self._env.get("PATH", os.defpath))
        if path is None:
            raise _failed(f"{program} is not on the PATH")
        try:
            done = children.run([os.path.abspath(path), *args], "/", self._env, _ANSWER_TIMEOUT_S)
        except OSError as error:
            raise _failed(f"{path} cannot be run: {error.strerror}") from None
        if done.code != 0:
            said = one_line((done.stderr or done.stdout).decode(errors="replace")).rstrip(".")
            how = "did not answer" if done.code is None else f"failed: {said or done.code}"
            raise _failed(f"`{program} {' '.join(args)}` {how}")
        return done.stdout.decode(errors="replace").strip()

    def _query(self, program: str, *args: str) -> str | None:
        """Runs a command and returns its output, or None if it fails."""
        try:
            return self._run(program, *args)
        except NucleicError:
            return None


class Systemd(Manager):
    name = "systemd"
    program = "systemctl"

    def usual_file(self) -> Path:
        chosen = Path(self._env.get("XDG_CONFIG_HOME", ""))
        config = chosen if chosen.is_absolute() else self._user_home() / ".config"
        return config / "systemd" / "user" / units.systemd_name(self._key)

    def render(self, job: units.Job) -> str:
        return units.systemd_unit(job)

    def check_reachable(self) -> None:
        self._run(self.program, "--user", "show", "--property=Version")

    def enable(self) -> None:
        # Give the full path, because the manager may have another XDG_CONFIG_HOME than this shell.
        # This command also reloads the units.
        self._run(self.program, "--user", "enable", str(self.file))

    def remove(self) -> None:
        self._query(self.program, "--user", "disable", self.file.name)
        (self.file.parent / "default.target.wants" / self.file.name).unlink(missing_ok=True)
        self.file.unlink(missing_ok=True)
        self._query(self.program, "--user", "daemon-reload")

    def start(self) -> None:
        # This resets systemd's limit on repeated starts.
        self._query(self.program, "--user", "reset-failed", self.file.name)
        self._run(self.program, "--user", "start", self.file.name)

    def stop(self) -> None:
        self._run(self.program, "--user", "stop", self.file.name)

    def caveats(self) -> list[Caveat]:
        caveats = []
        linger = self._query("loginctl", "show-user", str(os.getuid()), "--property=Linger")
        if linger != "Linger=yes":
            cause = "Lingering is off" if linger == "Linger=no" else "Lingering may be off"
            message = f"{cause}, and without it systemd ends every worker at your last logout."
            caveats.append(Caveat(message, "loginctl enable-linger"))
        # With no session named, this shows the settings of logind itself.
        setting = self._query("loginctl", "show-session", "--property=KillUserProcesses")
        if setting == "KillUserProcesses=yes":
            caveats.append(
                Caveat(
                    "KillUserProcesses is on, so a logout ends any worker that was started "
                    "outside the unit, such as before it was installed.",
                    "when no turn is running: nucleic service stop && nucleic service start",
                )
            )
        return caveats


class Launchd(Manager):
    name = "launchd"
    program = "launchctl"

    def usual_file(self) -> Path:
        name = f"{units.launchd_label(self._key)}.plist"
        return self._user_home() / "Library" / "LaunchAgents" / name

    def render(self, job: units.Job) -> str:
        return units.launchd_agent(job)

    def check_reachable(self) -> None:
        self._run(self.program, "print", self._domain)

    def enable(self) -> None:
        self._run(self.program, "enable", self._target)

    def remove(self) -> None:
        self.file.unlink(missing_ok=True)

    def start(self) -> None:
        if not self._is_loaded():
            self._run(self.program, "bootstrap", self._domain, str(self.file))
        self._run(self.program, "kickstart", self._target)

    def stop(self) -> None:
        if not self._is_loaded():
            return
        self._query(self.program, "bootout", self._target)
        # `bootout` returns before the job has gone, and `bootstrap` fails until it has gone.
        deadline = time.monotonic() + _ANSWER_TIMEOUT_S
        while self._is_loaded():
            if time.monotonic() > deadline:
                raise _failed(f"launchd did not unload {self._target}")
            time.sleep(_POLL_S)

    def caveats(self) -> list[Caveat]:
        return []

    @property
    def _domain(self) -> str:
        return f"gui/{os.getuid()}"

    @property
    def _target(self) -> str:
        return f"{self._domain}/{units.launchd_label(self._key)}"

    def _is_loaded(self) -> bool:
        return self._query(self.program, "print", self._target) is not None


MANAGERS: dict[str, type[Manager]] = {"systemd": Systemd, "launchd": Launchd}


def choose(key: str, env: Mapping[str, str]) -> Manager:
    """Chooses the platform's usual manager, unless only the other one is on the PATH."""
    kinds: list[type[Manager]] = [Systemd, Launchd]
    if sys.platform == "darwin":
        kinds.reverse()
    found = (kind for kind in kinds if shutil.which(kind.program, path=env.get("PATH", os.defpath)))
    return next(found, kinds[0])(key, env)


def _failed(cause: str) -> NucleicError:
    return NucleicError("login_manager_failed", f"{cause}.", "fix the problem that it reports")
