import configparser
import os
import plistlib
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from nucleic.core.errors import NucleicError
from nucleic.store.home import Home
from nucleic.supervisor.login import managers, units
from tests.support.login_manager import words

AWKWARD = [
    "plain",
    "two  words ;",
    "100%h $HOME ${X} $$",
    "é 修复 🙂 <&>",
    'it\'s "so"',
    "back\\n\\",
]
NOT_FOR_XML = ["new\nline\r\x1b", os.fsdecode(b"latin-\xe9")]


def job_under(folder):
    """Its Python is a script that prints its arguments."""
    folder.mkdir()
    python = folder / "python"
    python.write_text('#!/bin/sh\nprintf \'%s\\0\' "$0" "$@"\n')
    python.chmod(0o755)
    return units.Job("0a", (str(python), "-P", str(folder)), {"PYTHONUSERBASE": "/a b/%h$X"}, "/e")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed")
@pytest.mark.parametrize("name", AWKWARD + NOT_FOR_XML, ids=ascii)
def test_systemd_accepts_the_unit_and_reads_back_every_path(tmp_path, name):
    job, unit = job_under(tmp_path / name), tmp_path / units.systemd_name("0a")
    unit.write_text(units.systemd_unit(job))

    def verify(level):
        """It only reads files: no manager listens in this runtime folder."""
        env = {"HOME": tmp_path, "XDG_RUNTIME_DIR": tmp_path, "SYSTEMD_LOG_LEVEL": level}
        argv = [shutil.which("systemd-analyze"), "--user", "--man=no", "verify", unit]
        done = subprocess.run(argv, env=env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return os.fsdecode(done.stdout + done.stderr)

    assert unit.name not in verify("info")  # An unknown key or value is only a warning.
    parsed = verify("debug").partition(f"-> Unit {unit.name}:")[2]
    assert "Environment: PYTHONUSERBASE=/a b/%h$X\n" in parsed
    command = words(re.search(r"Command Line: (.*)", parsed)[1])
    received = subprocess.run(command, capture_output=True, check=True).stdout
    assert tuple(os.fsdecode(received).split("\0")[:-1]) == job.argv


def test_the_unit_starts_at_login_restarts_on_failure_and_spares_the_workers(tmp_path):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read_string(units.systemd_unit(units.Job.of(Home.at(tmp_path), {})))
    service = unit["Service"]
    assert (unit["Install"]["WantedBy"], service["Restart"]) == ("default.target", "on-failure")
    assert (service["KillMode"], service["OOMPolicy"]) == ("process", "continue")
    assert service["TasksMax"] == "infinity"
    assert service["ExecStart"].startswith(":")  # Or a $ in a path would be expanded.


@pytest.mark.parametrize("name", AWKWARD, ids=ascii)
def test_the_agent_starts_at_login_restarts_on_failure_and_spares_the_workers(tmp_path, name):
    job = job_under(tmp_path / name)
    agent = plistlib.loads(units.launchd_agent(job).encode())
    assert (tuple(agent["ProgramArguments"]), agent["EnvironmentVariables"]) == (job.argv, job.env)
    assert (agent["RunAtLoad"], agent["KeepAlive"]) == (True, {"SuccessfulExit": False})
    assert agent["AbandonProcessGroup"] is True


@pytest.mark.parametrize("name", [*NOT_FOR_XML, "only\rthat"], ids=ascii)
def test_a_path_that_a_plist_cannot_hold_is_refused(name):
    with pytest.raises(NucleicError, match="control characters or invalid UTF-8"):
        units.launchd_agent(units.Job.of(Home.at(f"/{name}"), {}))


@pytest.mark.parametrize("kind", managers.MANAGERS.values())
def test_homes_share_no_unit_and_a_unit_holds_no_secret(kind):
    env = {"HOME": "/me", "ANTHROPIC_API_KEY": "hush", "LD_LIBRARY_PATH": "/opt/python/lib"}
    one, other = (units.Job.of(Home.at(root), env) for root in ("/a/nucleic", "/b/nucleic"))
    assert kind(one.key, env).file != kind(other.key, env).file
    assert kind(one.key, env).file.is_relative_to(Path("/me"))
    text = kind(one.key, env).render(one)
    assert ("hush" in text, "/opt/python/lib" in text) == (False, True)
