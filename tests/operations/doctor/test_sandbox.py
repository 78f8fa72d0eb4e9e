"""The doctor tries a real sandbox, and reads `[sandbox]`."""

import os
import sys
from pathlib import Path

import pytest

from nucleic.operations.caller import Caller
from nucleic.operations.doctor import sandbox_checks
from nucleic.processes.sandbox import bubblewrap
from nucleic.store.home import Home
from tests.support.sandboxes import configure_sandbox, require_sandbox, run_sandboxed

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="They swap bubblewrap's parts.")


@pytest.fixture(autouse=True)
def ordinary_user(monkeypatch):
    require_sandbox()
    monkeypatch.setattr(os, "geteuid", lambda: 1000)


def said(harness, level):
    verdicts = sandbox_checks.sandbox(Caller(Home.at(harness.home), harness.env, print))
    return [f"{message} {fix}" for its_level, message, fix in verdicts if its_level == level]


def program(folder, name, script):
    (file := folder / name).write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)


def test_the_trial_passes_and_finds_each_hole_in_a_sandbox_that_leaks(unstarted, monkeypatch):
    unstarted.configure("[sandbox]\ndefault = true")
    assert "A sandbox works" in said(unstarted, "ok")[0]
    monkeypatch.setattr(bubblewrap, "arguments", lambda profile, cwd: ["--dev-bind", "/", "/"])
    [problem] = said(unstarted, "problem")
    assert all(hole in problem for hole in ("be read", "be written to", "be reached"))


def test_settings_that_do_nothing_or_undo_the_sandbox(unstarted, monkeypatch):
    program(unstarted.root / "bin", "systemd-run", "exit 1")
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    write = f'["~/", "{unstarted.root}/bin", "~/.zshrc", "~/.config", "~/.cache/ccache"]'
    settings = f'default = true\nmemory_mb = 512\nread = ["~/typo", "/usr"]\nwrite = {write}'
    unstarted.configure(f"[sandbox]\n{settings}")
    expected = ("512 cannot", "as root", "~/typo", "whole home", "your PATH", "~/.zshrc,", "fish")
    for words, warning in zip(expected, said(unstarted, "warning"), strict=True):
        assert words in warning


@pytest.mark.long
def test_in_a_sandboxed_worktree_and_on_a_machine_that_can_make_no_sandbox(nucleic, monkeypatch):
    def refuse_namespaces():
        program(nucleic.root / "bin", "bwrap", "echo No permissions >&2; exit 1")

    refuse_namespaces()
    assert "user.max_user_namespaces" in said(nucleic, "ok")[0] and not said(nucleic, "problem")
    (nucleic.root / "bin" / "bwrap").unlink()

    configure_sandbox(nucleic)
    worktree = Path(nucleic.settle(run_sandboxed(nucleic, "SAY: hi")).worktree)
    hooks = '{"hooks": {"PermissionRequest": [{"hooks": [{"type": "command", "command": "x"}]}]}}'
    for folder in (worktree, nucleic.repo):
        (folder / ".claude").mkdir()
        (folder / ".claude" / "settings.json").write_text(hooks)
    program(worktree, "claude", f": > {nucleic.root}/ran")
    refuse_namespaces()
    monkeypatch.chdir(worktree)
    findings = nucleic.client_with(PATH=f"{worktree}:{nucleic.env['PATH']}").doctor()
    gating = " ".join(each.message for each in findings if each.check == "gating")
    assert f"{nucleic.repo}/.claude" in gating and str(worktree) not in gating
    assert not (nucleic.root / "ran").exists()
    [finding] = [each for each in findings if each.check == "sandbox"]
    assert (finding.level, "No permissions" in finding.message) == ("problem", True)
