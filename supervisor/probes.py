"""Checks logins and folder access with the service's rights, which its agents inherit.

On macOS, access to the Keychain and to folders such as Documents depends on what started a process.
So a service that launchd or an SSH login started has other rights than a terminal.
"""

import os

from nucleic.core.errors import NucleicError
from nucleic.core.model import Json
from nucleic.core.session.commands import Probe
from nucleic.store.home import Home
from nucleic.store.runtime import Runtime


def probe(home: Home, environment_id: str, command: Probe) -> Json:
    return {
        "logged_in": _is_logged_in(home, environment_id, command),
        "refused": [folder for folder in command.folders if _is_refused(folder)],
    }


def _is_logged_in(home: Home, environment_id: str, command: Probe) -> bool | None:
    if command.agent is None:
        return None
    try:
        runtime = Runtime.of(home)
        env = runtime.load_environment(environment_id)
        runtime.environment_file(environment_id).unlink(missing_ok=True)  # It may hold keys.
        if env is None:
            return None
        # Nothing else in the supervisor needs the adapters, which are slow to load.
        from nucleic.workers.runtime.launch import adapter_for
        from nucleic.workers.runtime.login_probe import is_logged_in

        return is_logged_in(adapter_for(command.agent, command.cwd, env), env)
    except (ImportError, NucleicError, OSError):  # An upgrade may have replaced the modules.
        return None


def _is_refused(folder: str) -> bool:
    """Tests access by listing the folder, because its mode does not show the privacy settings."""
    try:
        os.listdir(folder)
    except (OSError, ValueError) as error:
        return isinstance(error, PermissionError)
    return False
