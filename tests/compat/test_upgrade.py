"""An upgrade in place keeps the previous release's home, login unit and running workers."""

import io
import shutil
import subprocess
import sysconfig
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest

from nucleic.core.version import VERSION
from tests.support.login_manager import StandIn
from tests.support.waiting import until

ROOT = Path(__file__).resolve().parents[2]
RELEASES = {"0.1.0": "e3f47b2"}

pytestmark = pytest.mark.long


class Installation:
    """A Python of its own, whose `nucleic` package is replaced as pip would replace it."""

    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.python = folder / "bin/python"
        [site] = folder.glob("lib/*/site-packages")
        (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
        self._package = site / "nucleic"

    def install(self, source):
        shutil.rmtree(self._package, ignore_errors=True)
        project = tomllib.loads((source / "pyproject.toml").read_text())
        for folder in project["tool"]["setuptools"]["package-dir"].values():
            shutil.copytree(source / folder, self._package / folder)


def source_of(commit, folder):
    archived = subprocess.run(
        ["git", "archive", "--format=zip", commit], cwd=ROOT, capture_output=True
    )
    if archived.returncode != 0:
        pytest.skip(f"this clone lacks the commit {commit}")
    with zipfile.ZipFile(io.BytesIO(archived.stdout)) as archive:
        archive.extractall(folder)
    return folder


@pytest.mark.parametrize("version", RELEASES)
def test_turns_requests_and_the_login_unit_carry_over(unstarted, monkeypatch, version):
    nucleic, installed = unstarted, Installation(unstarted.root / "python")
    manager = StandIn.on_path_of(nucleic, "systemd")
    monkeypatch.setattr(
        nucleic, "argv", lambda *args: [installed.python, "-Pm", "nucleic.cli", *args]
    )
    notified = nucleic.root / "notified"
    notified.touch()
    nucleic.configure(
        f"[notify]\non = ['finished']\ncommand = 'echo $NUCLEIC_SESSION >> {notified}'"
    )
    installed.install(source_of(RELEASES[version], nucleic.root / "source"))
    nucleic.cli("service", "install")
    assert nucleic.json("service", "status")["version"] == version

    def started(script):
        return nucleic.client.session(
            nucleic.cli("run", "-d", "--approve", "edits", script).stdout.strip()
        )

    resting, gate = started("WRITE: same.txt one"), nucleic.gate()
    nucleic.cli("wait", resting.id)
    nucleic.cli("kill", resting.id)
    asking = started("RUN: touch asked.txt; ./unknown-script")
    working = started(f"HOLD: {gate}\nWRITE: same.txt two")
    nucleic.until_holding(gate)
    request = nucleic.approval(asking)
    workers = {each.id: nucleic.show(each).worker_pid for each in (asking, working)}

    installed.install(ROOT)
    nucleic.cli("service", "restart")
    status = nucleic.client.service_status()
    assert status.version == VERSION and manager.runs(status.supervisor_pid)
    # Without this cache, the old worker has to load a module that it has not needed so far.
    (nucleic.folder(resting) / "state.json").unlink()
    gate.touch()
    nucleic.client.approve(request.id)
    for session in (asking, working):
        now = nucleic.settle(session)
        assert (now.worker_pid, now.restarts) == (workers[session.id], 0)
    until(lambda: nucleic.show(working).conflicts == [resting.name], "the old worker's mark")
    until(lambda: working.id in notified.read_text(), "the old worker's notification")
    assert nucleic.ask(working, "SAY: still here") and nucleic.show(working).restarts == 0

    merged = nucleic.client.merge(asking.id, working.id)
    assert [result.files for result in merged] == [["asked.txt"], ["same.txt"]]
    nucleic.client.resume(resting.id)
    assert "WRITE: same.txt one" in nucleic.ask(resting, "RECALL:")
    assert [finding for finding in nucleic.client.doctor() if finding.level == "problem"] == []
    log = nucleic.home / "logs" / f"session-{working.id}.log"
    assert "notification_failed" not in log.read_text()
    nucleic.client.remove(working.id)
