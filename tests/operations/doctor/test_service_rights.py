"""Agents have the service's rights, so that is where logins and folders are tried."""

import os
import subprocess

import pytest

from tests.support.stand_in_agents import stand_in

# On macOS, access to the Keychain is inherited apart from the environment. So is the umask.
LOCKED_UMASK = 0o027
CLAUDE = """#!/bin/sh
if [ "$1" = auth ]; then
    case $(umask) in *027) echo '{"loggedIn": false}';; *) echo '{"loggedIn": true}';; esac
else
    exec "%s" "$@"
fi
"""


@pytest.fixture
def nucleic(unstarted):
    claude = unstarted.root / "bin" / "claude"
    claude.unlink()
    claude.write_text(CLAUDE % stand_in("claude"))
    claude.chmod(0o755)
    before = os.umask(0o022)
    yield unstarted
    os.umask(before)


def problems(nucleic):
    return [f for f in nucleic.client.doctor() if f.level == "problem" and f.check != "disk"]


def test_a_login_that_the_service_cannot_use_is_a_problem(nucleic):
    os.umask(LOCKED_UMASK)
    nucleic.start_service()
    os.umask(0o022)
    [finding] = problems(nucleic)
    assert "claude is logged in here, but not when the service starts it" in finding.message
    assert list((nucleic.home / "runtime").glob("env-*")) == []  # An environment may hold keys.


def test_a_login_that_only_the_service_can_use_is_enough(nucleic):
    nucleic.start_service()
    os.umask(LOCKED_UMASK)
    assert problems(nucleic) == []
    nucleic.settle(nucleic.run("hello"))


@pytest.mark.skipif(os.getuid() != 0, reason="the service needs fewer rights than this process")
def test_a_folder_that_the_service_may_not_read_is_a_problem(nucleic, monkeypatch):
    without_override = ["/usr/bin/setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    argv = [*without_override, *nucleic.argv("service", "start")]
    subprocess.run(argv, env=nucleic.env, check=True)
    monkeypatch.chdir(nucleic.repo)
    assert problems(nucleic) == []
    nucleic.repo.chmod(0)
    [finding] = problems(nucleic)
    assert f"The service may not read {nucleic.repo}" in finding.message
