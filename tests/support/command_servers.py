"""Finds a harness's command servers, and tells whether one of them ran a command."""

import psutil

from tests.support.waiting import until

# Python then lists its imports on stderr. A command that was served has loaded no parser.
LIST_IMPORTS = {"PYTHONPROFILEIMPORTTIME": "1"}
OWN_PROCESS = {"NUCLEIC_COMMAND_SERVER": "0"}


def command_servers(harness):
    commands = harness.of_each_process(psutil.Process.cmdline)
    return [process.pid for process, words in commands.items() if "nucleic.cli.server" in words]


def was_served(stderr):
    assert "nucleic.cli.thin_client" in stderr, "The command did not list its imports."
    return "nucleic.cli.running" not in stderr


def until_served(harness, env=None):
    """The first command only starts a server."""
    env = LIST_IMPORTS | (env or {})
    until(lambda: was_served(harness.cli("ls", env=env).stderr), "a command server")
