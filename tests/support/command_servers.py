"""Finds a harness's command servers, and tells whether one of them ran a command."""

import contextlib

import psutil

from tests.support.waiting import until

# Python then lists its imports on stderr. A command that was served has loaded no parser.
LIST_IMPORTS = {"PYTHONPROFILEIMPORTTIME": "1"}


def command_servers(harness):
    found = []
    for process in harness.processes():
        with contextlib.suppress(psutil.Error):
            if "nucleic.cli.server" in psutil.Process(process.pid).cmdline():
                found.append(process.pid)
    return found


def was_served(stderr):
    assert "nucleic.cli.thin_client" in stderr, "The command did not list its imports."
    return "nucleic.cli.running" not in stderr


def until_served(harness, env=None):
    """The first command only starts a server."""
    env = LIST_IMPORTS | (env or {})
    until(lambda: was_served(harness.cli("ls", env=env).stderr), "a command server")
