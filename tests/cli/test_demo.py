import contextlib
import os
import signal
import subprocess
import sys

import psutil
import pytest

from nucleic.sync import Remotes
from tests.support.pages import fetch
from tests.support.tools import built_page

FORGETFUL_DEMO = """
from nucleic.cli.demo import agents
from nucleic.cli.main import main
agents.CONTINUATION_SCRIPT = "SAY: " + agents.LAST_WORDS
main()
"""


@pytest.fixture
def demo(unstarted):
    """Starts it with no git identity, and with agents on PATH that tell if they are run."""
    root = unstarted.root
    (scratch := root / "tmp").mkdir()
    (root / "home" / ".gitconfig").unlink()
    for name in ("claude", "codex"):
        (root / "bin" / name).unlink()
        (root / "bin" / name).write_text(f"#!/bin/sh\n: > {root}/agent-on-path-ran\n")
        (root / "bin" / name).chmod(0o755)
    before = set(root.rglob("*"))

    def start(*program, flags=()):
        return subprocess.Popen(
            [sys.executable, "-P", *(program or ("-m", "nucleic.cli")), "demo", *flags],
            env=unstarted.env | {"TMPDIR": str(scratch)},
            cwd=root,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            start_new_session=True,
        )

    yield start
    assert processes_using(scratch) == []
    assert set(root.rglob("*")) == before


def processes_using(folder):
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.environ().get("TMPDIR", "").startswith(str(folder)):
                found.append(process.cmdline())
    return found


@pytest.mark.long
def test_the_demo_shows_an_approval_a_recovery_and_a_workflow_and_leaves_nothing(demo):
    with demo() as process:
        output = process.stdout.read()
    assert process.returncode == 0, output
    for shown in (
        "wants to use Bash",
        "kill -9",
        "✓ It recovered",
        "one commit each",
        "invoices  landed  4 of 4 landed",
        "✓ The check failed once for api",
        "✓ Another agent reviewed docs",
        "processes have ended",
    ):
        assert shown in output


@pytest.mark.long
def test_the_demo_fails_rather_than_print_a_false_claim(demo):
    with demo("-c", FORGETFUL_DEMO) as process:
        output = process.stdout.read()
    assert process.returncode == 1
    assert "did not hold: It recovered" in output
    assert "✓ It recovered" not in output


@pytest.mark.parametrize(
    ("number", "cue"), [(signal.SIGINT, "nucleic run"), (signal.SIGTERM, "kill -9")]
)
@pytest.mark.long
def test_a_demo_that_is_stopped_leaves_nothing(demo, number, cue):
    with demo() as process:
        assert any(cue in line for line in process.stdout)
        os.killpg(process.pid, number)
        output = process.stdout.read()
    assert process.returncode == 128 + number, output
    assert "Traceback" not in output


def test_the_demo_serves_the_page_with_requests_waiting_until_it_is_ended(demo, tmp_path):
    index = (built_page() / "index.html").read_bytes()
    with demo(flags=("--web", "--no-open")) as process:
        try:
            url = next(line for line in process.stdout if line.startswith("http")).strip()
            assert fetch(url).body == index
            remotes = Remotes(tmp_path, env={})
            remotes.add_host("demo", url)
            with remotes.connect("demo") as remote:
                assert {each.kind for each in remote.approvals()} == {"tool", "question"}
                assert [each.name for each in remote.repositories()] == ["shop"]
                assert [each.name for each in remote.workflows()] == ["invoices"]
        finally:
            process.send_signal(signal.SIGINT)
        assert "The demo has ended." in process.stdout.read()
    assert process.returncode == 0
