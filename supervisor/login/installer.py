"""Installs the service in a login manager, or uninstalls it. The workers keep running."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import NucleicError
from nucleic.store.files import replace_file
from nucleic.store.home import Home
from nucleic.store.runtime import home_key
from nucleic.supervisor import control
from nucleic.supervisor.login import managers
from nucleic.supervisor.login.installation import Installation, record_file
from nucleic.supervisor.login.managers import Manager
from nucleic.supervisor.login.results import LoginService
from nucleic.supervisor.login.units import Job


def preview(home: Home, env: Mapping[str, str]) -> LoginService:
    manager = _manager(home, env)
    return LoginService(
        manager=manager.name,
        file=str(manager.file),
        installed=os.path.isfile(manager.file),
        text=manager.render(Job.of(home, env)),
    )


def check_possible(home: Home, env: Mapping[str, str]) -> None:
    try:
        _manager(home, env).check_reachable()
    except NucleicError as error:
        raise NucleicError(
            "no_login_manager",
            f"Nothing was installed, because no login manager answers: {error.message}",
            "run this from a login session with systemd or launchd; or skip this, "
            "since commands start the service by themselves",
        ) from None


def install(home: Home, env: Mapping[str, str]) -> LoginService:
    manager, job = _manager(home, env), Job.of(home, env)
    text = manager.render(job)
    with _all_or_nothing(home, env, manager):
        manager.file.parent.mkdir(parents=True, exist_ok=True)
        replace_file(manager.file, os.fsencode(text), durable=True)
        manager.file.chmod(0o644)  # systemd complains of a unit that others cannot read.
        manager.enable()
        # Save this first, so that a command which finds the service down meanwhile asks the manager
        # to start it.
        Installation(manager, job.argv[0]).save(home)
        control.hand_over(home, manager)
    return replace(preview(home, env), caveats=tuple(manager.caveats()))


def uninstall(home: Home, env: Mapping[str, str]) -> LoginService:
    """Uninstalls the service.

    If it was running, it is started directly to keep watching workers.
    """
    manager = _manager(home, env)
    if Installation.of(home, env) is not None or os.path.lexists(manager.file):
        was_running = control.status(home).running
        try:
            _remove(home, manager)
        except OSError as error:
            raise NucleicError(
                "uninstall_failed",
                f"Cannot remove {error.filename}: {error.strerror}.",
                Advice(
                    "correct the permissions of its folder, then: ",
                    NextCommand("service", "uninstall"),
                ),
            ) from None
        finally:
            if was_running:
                control.restart(home, env)
    return LoginService(manager=manager.name, file=str(manager.file), installed=False)


def _manager(home: Home, env: Mapping[str, str]) -> Manager:
    installation = Installation.of(home, env)
    return installation.manager if installation else managers.choose(home_key(home), env)


def _remove(home: Home, manager: Manager) -> None:
    with contextlib.suppress(NucleicError):
        manager.stop()
    manager.remove()
    record_file(home).unlink(missing_ok=True)


@contextlib.contextmanager
def _all_or_nothing(home: Home, env: Mapping[str, str], manager: Manager) -> Iterator[None]:
    was_running = control.status(home).running
    earlier, earlier_text = Installation.of(home, env), _content(manager.file)
    try:
        yield
    except (NucleicError, OSError, KeyboardInterrupt) as error:
        with contextlib.suppress(NucleicError, OSError):
            if earlier is None or earlier_text is None:
                _remove(home, manager)
            else:
                manager.file.write_bytes(earlier_text)
                earlier.save(home)
                manager.enable()
        if was_running:
            control.start(home, env)
        if isinstance(error, KeyboardInterrupt):
            raise
        raise _not_installed(manager, error) from None


def _content(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except OSError:
        return None


def _not_installed(manager: Manager, error: NucleicError | OSError) -> NucleicError:
    if isinstance(error, OSError):
        cause = f"{error.filename or manager.file} cannot be written: {error.strerror}."
        fix = "free some space there, or correct its permissions"
    else:
        cause, fix = error.message, error.fix
    return NucleicError("install_failed", f"Installing failed, and was undone: {cause}", fix)
