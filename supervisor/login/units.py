"""Builds the text of the files that tell systemd and launchd how to run the supervisor."""

import os
import plistlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from nucleic.core.errors import NucleicError
from nucleic.processes import daemons
from nucleic.store.home import Home
from nucleic.store.runtime import home_key

STOP_TIMEOUT_S = 10

# Anyone can ask the manager to show a unit, so it holds only the variables that Python needs to
# start.
_TO_START_PYTHON = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONUSERBASE")

_SYSTEMD_UNIT = """\
# Written by `nucleic service install`, which replaces any edits.
[Unit]
Description=Nucleic supervisor
StartLimitIntervalSec=60
StartLimitBurst=20

[Service]
Type=exec
# The colon turns off the expansion of variables.
ExecStart=:{command}
{environment}WorkingDirectory=/
Restart=on-failure
RestartSec=1
TimeoutStopSec={stop_timeout_s}
# Workers and agents share this unit's control group. They outlive the supervisor, one that runs
# out of memory ends no other, and their threads are not capped together.
KillMode=process
OOMPolicy=continue
TasksMax=infinity
# No LimitNOFILE: Nucleic raises its own soft limit, and a hard one would bind the agents too.

[Install]
WantedBy=default.target
"""


@dataclass(frozen=True)
class Job:
    """What a login manager is to run."""

    key: str  # Tells this home's job from any other's.
    argv: tuple[str, ...]
    env: Mapping[str, str]
    stderr_file: str

    @classmethod
    def of(cls, home: Home, env: Mapping[str, str]) -> Self:
        argv = daemons.command("nucleic.supervisor", home.as_arguments())
        needed = {name: env[name] for name in _TO_START_PYTHON if env.get(name)}
        return cls(home_key(home), tuple(argv), needed, str(home.stderr_log))


def systemd_name(key: str) -> str:
    return f"nucleic-{key}.service"


def launchd_label(key: str) -> str:
    return f"local.nucleic.{key}"


def systemd_unit(job: Job) -> str:
    argv = job.argv
    if any(character in "\"'\\" or not character.isprintable() for character in argv[0]):
        # systemd refuses these characters in a program's path, however they are escaped.
        argv = ("/bin/sh", "-c", 'exec "$0" "$@"', *argv)
    assignments = (_quoted(f"{name}={value}") for name, value in job.env.items())
    return _SYSTEMD_UNIT.format(
        command=" ".join(map(_quoted, argv)),
        environment="".join(f"Environment={assignment}\n" for assignment in assignments),
        stop_timeout_s=STOP_TIMEOUT_S,
    )


def launchd_agent(job: Job) -> str:
    agent = {
        "Label": launchd_label(job.key),
        "ProgramArguments": list(job.argv),
        "EnvironmentVariables": dict(job.env),
        "WorkingDirectory": "/",
        "StandardErrorPath": job.stderr_file,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": 2,
        "ExitTimeOut": STOP_TIMEOUT_S,
        "AbandonProcessGroup": True,
        "ProcessType": "Interactive",  # Otherwise launchd throttles the agents' CPU and I/O.
    }
    try:
        text = plistlib.dumps(agent)
        if plistlib.loads(text) == agent:  # XML turns a carriage return into a line feed.
            return text.decode()
    except ValueError:
        pass
    raise NucleicError(
        "bad_path",
        "A launchd agent cannot hold a path with control characters or invalid UTF-8: "
        f"{[*job.argv, *job.env.values()]!r}.",
        "move Python or NUCLEIC_HOME to a path without such characters",
    )


def _quoted(word: str) -> str:
    """Quotes a word as systemd.syntax(7) describes. Specifiers are expanded even inside quotes."""
    return '"' + "".join(map(_escaped, word)) + '"'


def _escaped(character: str) -> str:
    if not " " <= character <= "~":  # Escape these as bytes, which mean the same in any locale.
        return "".join(f"\\x{byte:02x}" for byte in os.fsencode(character))
    return {"%": "%%", '"': '\\"', "\\": "\\\\"}.get(character, character)
