"""The environment that a device's commands run in. It is the host's, never the device's."""

import json
import os
import pwd
import shlex
import sys
import threading
from collections.abc import Mapping

from nucleic.processes import children
from nucleic.store.home import Home
from nucleic.store.runtime import GATEWAY, Runtime

_LOGIN_S = 10.0
_MARK = "nucleic-environment:"
_PRINT = f"import json, os; print(); print('{_MARK}' + json.dumps(dict(os.environ)))"


class HostEnvironment:
    """Gives the environment of the shell that last ran `pair` or started the service.

    If none was saved, it gives a login shell's.
    """

    def __init__(self, home: Home) -> None:
        self._runtime = Runtime.of(home)
        self._of_login: dict[str, str] | None = None
        self._lock = threading.Lock()

    def __call__(self) -> Mapping[str, str]:
        if saved := self._runtime.load_environment(GATEWAY):
            return saved
        with self._lock:
            self._of_login = self._of_login or login_environment(os.environ)
            return self._of_login


def login_environment(base: Mapping[str, str]) -> dict[str, str]:
    """Returns the environment of the user's login shell, or `base` if the shell fails."""
    try:
        shell = base.get("SHELL") or pwd.getpwuid(os.getuid()).pw_shell
        script = shlex.join([sys.executable, "-I", "-S", "-c", _PRINT])
        printed = children.run([shell, "-l", "-c", script], "/", base, _LOGIN_S).stdout
        # A profile may print things too, before and after.
        found: dict[str, str] = json.loads(printed.split(_MARK.encode())[1].split(b"\n")[0])
        return found
    except (LookupError, OSError, ValueError):
        return dict(base)
