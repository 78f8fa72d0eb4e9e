"""`nucleic doctor` names each fault and its fix, and nothing else."""

import shutil
import signal
from types import SimpleNamespace

import psutil
import pytest

from nucleic.core.limits import MIB
from nucleic.core.transcript.events import AgentSpec, SessionArchived, SessionStopped, Usage
from nucleic.operations.doctor import setup_checks
from nucleic.store.home import Home
from nucleic.store.sessions import archive
from tests.support.sample_events import stored_session
from tests.support.waiting import until


@pytest.fixture(autouse=True)
def disk(monkeypatch):
    """This machine's own free space must not decide a test."""
    usage = SimpleNamespace(free=9000 * MIB)
    monkeypatch.setattr(shutil, "disk_usage", lambda _path: usage)
    return usage


def faults(client):
    found = [finding for finding in client.doctor() if finding.level != "ok"]
    assert all(finding.fix for finding in found)
    return found


def program(nucleic, name, script=None):
    file = nucleic.root / "bin" / name
    file.unlink()
    if script is not None:
        file.write_text(f"#!/bin/sh\n{script}\n")
        file.chmod(0o755)


def used(nucleic):
    """A home whose folders exist."""
    nucleic.configure("")
    (nucleic.home / "sessions").mkdir(0o700)
    nucleic.client.doctor()
    return nucleic.home


def test_a_sound_machine_passes_and_nothing_is_made_or_started(unstarted):
    program(unstarted, "codex")
    shutil.rmtree(unstarted.home)
    findings = unstarted.json("doctor")
    said = [finding["message"] for finding in findings]
    assert {"claude is logged in.", "codex is not installed."} <= set(said)
    assert {finding["level"] for finding in findings if finding["check"] != "disk"} == {"ok"}
    assert (unstarted.home.exists(), unstarted.processes()) == (False, [])


def test_a_broken_config_exits_1_and_the_other_checks_still_run(unstarted):
    unstarted.configure("max_runing = 1")
    out = unstarted.cli("doctor", code=1).stdout
    assert "the nearest is 'max_running'" in out and "fix: correct it" in out
    assert "codex is logged in" in out and out.endswith("1 problem found.\n")
    assert {line[0] for line in out.splitlines() if "is not installed" in line} == {"·"}


OLD_CLAUDE = """case $1 in --version) echo 1.0.3;; *) echo '{"loggedIn": true}';; esac"""
CASES = {
    "no git": (lambda n: program(n, "git"), "problem", "install git"),
    "old git": (lambda n: program(n, "git", "echo git version 2.20.1"), "problem", "2.38"),
    "broken agent": (lambda n: program(n, "claude", "exit 3"), "problem", "exited with 3"),
    "old agent": (lambda n: program(n, "claude", OLD_CLAUDE), "problem", "1.0.3 is too old"),
    "newer agent": (
        lambda n: program(n, "claude", OLD_CLAUDE.replace("1.0.3", "99.0.3")),
        "warning",
        "99.0.3 is untested",
    ),
    "logged out": (
        lambda n: n.configure('[agents.codex]\nenv = { NUCLEIC_FAKE_LOGGED_OUT = "1" }'),
        "problem",
        "codex is not logged in",
    ),
    "default agent missing": (
        lambda n: (n.configure('default_agent = "codex"'), program(n, "codex")),
        "problem",
        "@openai/codex",
    ),
    "open home": (lambda n: used(n).chmod(0o777), "problem", "chmod 700"),
    "open sessions": (
        lambda n: (used(n).chmod(0o755), (n.home / "sessions").chmod(0o755)),
        "problem",
        "sessions",
    ),
    "open runtime": (lambda n: (used(n) / "runtime").chmod(0o755), "problem", "other users"),
}


@pytest.mark.parametrize("case", CASES)
def test_one_fault_gives_one_finding(unstarted, case):
    spoil, level, told = CASES[case]
    spoil(unstarted)
    [finding] = faults(unstarted.client)
    assert finding.level == level
    assert told in f"{finding.message} {finding.fix}"


def test_having_no_agent_at_all_is_a_problem(unstarted):
    program(unstarted, "claude")
    program(unstarted, "codex")
    assert [(f.check, f.level) for f in faults(unstarted.client)] == [("agents", "problem")] * 4


def test_a_home_that_is_a_file_still_gets_a_report(unstarted):
    client = unstarted.client_with(NUCLEIC_HOME=str(unstarted.root / "home" / ".gitconfig"))
    assert any("is not a folder" in finding.message for finding in faults(client))


@pytest.mark.parametrize(("mib", "level"), [(500, "warning"), (5, "problem")])
def test_a_disk_that_is_nearly_full_is_reported(unstarted, disk, mib, level):
    disk.free = mib * MIB
    assert [(f.check, f.level) for f in faults(unstarted.client)] == [("disk", level)]


@pytest.mark.long
def test_a_service_of_another_version_or_with_no_broker_needs_a_restart(nucleic, monkeypatch):
    def only_fault():
        [finding] = faults(nucleic.client)
        assert (finding.level, finding.fix) == ("problem", "nucleic service restart")
        return finding.message

    assert faults(nucleic.client) == []
    with monkeypatch.context() as patch:
        patch.setattr("nucleic.operations.doctor.setup_checks.VERSION", "99.0")
        assert "this is 99.0" in only_fault()
    service = nucleic.client.service_status()
    nucleic.signal(service.supervisor_pid, signal.SIGSTOP)
    until(lambda: psutil.Process(service.supervisor_pid).status() == psutil.STATUS_STOPPED)
    assert "suspended" in only_fault()
    nucleic.signal(service.broker_pid)
    assert "no broker" in only_fault()


@pytest.mark.long
def test_damage_in_the_middle_of_an_archived_transcript_is_found(tmp_path):
    home, ending = Home.at(tmp_path), (Usage(tokens_in=7), SessionStopped(), SessionArchived())
    for name in ("sound", "spoilt"):
        archive.mark(home, stored_session(tmp_path, *ending, session_id=name, name=name))
    assert home.archived_ids() == {"sound", "spoilt"}
    transcript = home.session("spoilt").transcript
    transcript.write_bytes(transcript.read_bytes().replace(b'"tokens_in":7', b'"tokens_in":x'))
    [(level, message, _)] = setup_checks.sessions(SimpleNamespace(home=home))
    assert (level, message.partition(":")[0]) == ("problem", "spoilt")


def test_a_hung_session_and_damage_behind_a_snapshot_are_found(nucleic):
    nucleic.configure("unresponsive_after_s = 0.5")
    hung, spoilt = nucleic.run("one", name="hung"), nucleic.run("two", name="spoilt")
    nucleic.settle(spoilt)
    nucleic.client.kill(spoilt.id)
    transcript = nucleic.folder(spoilt) / "transcript.ndjson"
    rows = transcript.read_bytes().split(b"\n")
    transcript.write_bytes(b"\n".join([*rows[:2], b"x" * len(rows[2]), *rows[3:]]))
    assert nucleic.client.session(spoilt.id, brief=True).health == "ok"
    nucleic.signal(worker := nucleic.settle(hung).worker_pid, signal.SIGSTOP)
    nucleic.until(hung, lambda now: now.health == "unresponsive")

    found = {finding.message.partition(":")[0]: finding for finding in faults(nucleic.client)}
    nucleic.signal(worker, signal.SIGCONT)
    assert set(found) == {"hung", "spoilt"}
    assert found["hung"].fix == "nucleic kill hung"
    assert "line 3 of its transcript" in found["spoilt"].message


def test_what_can_approve_in_nucleics_place_is_listed_and_warned_of(unstarted, monkeypatch):
    monkeypatch.chdir(unstarted.repo)
    listed = [f.message for f in unstarted.client.doctor() if f.check == "gating"]
    assert {"claude", "codex"} <= {message.partition(",")[0] for message in listed}
    rules = """prefix_rule(pattern=["a"])\n# prefix_rule(pattern=["b"])
    prefix_rule(pattern=["c"], decision="allow")\nprefix_rule(pattern=["d"], decision="prompt")"""
    files = {
        "home/.claude/settings.json": '{"hooks": {"PreToolUse": [{}]}}',
        "home/.claude/settings.local.json": "{broken",
        "repo/.claude/settings.json": '{"hooks": {"PermissionRequest": [{}]}}',
        "home/.claude/commands/ship.md": "Status: !`git status`",
        "home/.codex/rules/default.rules": rules,
    }
    for name, text in files.items():
        (unstarted.root / name).parent.mkdir(parents=True, exist_ok=True)
        (unstarted.root / name).write_text(text)
    unstarted.configure('[agents.codex]\nargs = ["--yolo"]')
    told = ("repo/.claude/settings.json has", "ship.md", "policy never", "has 2 allow rules")
    for finding, words in zip(faults(unstarted.client), told, strict=True):
        assert (finding.check, finding.level, words in finding.message) == (
            "gating",
            "warning",
            True,
        )


def test_only_an_agent_in_use_needs_action_and_that_comes_first(unstarted):
    program(unstarted, "codex", "exit 3")
    assert faults(unstarted.client) == []
    program(unstarted, "codex")
    agent = AgentSpec(name="codex", protocol="codex", command=("codex",))
    stored_session(unstarted.home, agent=agent)
    first = unstarted.cli("doctor", code=1).stdout.split("\n")[0]
    assert first.startswith("✗ agents") and "codex" in first
