"""What may reach a log or a report, and the lint that guards it."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from nucleic.api import Client
from nucleic.diagnostics.event_log import shown_environment
from nucleic.diagnostics.reports.last_event import shape
from nucleic.telemetry.lines import TEXT_CHARS_MAX, Private, hash_key, render

LINT = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "privacy_lint.py"))

EVERY_ROUTE = """
import sys, threading, warnings
import pykka
from nucleic.diagnostics.reports.crashes import report_exception
from nucleic.processes.actors import Mailbox, on_crash
from nucleic.store.home import Home
from nucleic.telemetry.log import log_to, tag_lines

home = Home.at(sys.argv[1])
home.create()
log_to(home.logs / "test.log")
tag_lines("abc", 7, verbose=sys.argv[2] == "True")
on_crash(lambda error: report_exception(home, None, error))

def fail(route):
    raise KeyError(f"planted-{route}")

class Doomed:
    def __del__(self):
        fail("finaliser")

Doomed()
warnings.warn("planted-warning")
thread = threading.Thread(target=fail, args=["thread"])
thread.start()
thread.join()
try:
    fail("main")
except KeyError:
    sys.excepthook(*sys.exc_info())
Mailbox().post(lambda: fail("actor"))
threading.Event().wait()
"""


def rendered(key=b"k", verbose=False, **fields):
    return json.loads(render("INFO", "session", "test", fields, key=key, verbose=verbose))


@pytest.mark.parametrize("verbose", [False, True])
def test_an_exception_shows_its_text_only_in_a_verbose_log(tmp_path, verbose):
    (tmp_path / "config.toml").write_text("crash_reports = true")
    argv = [sys.executable, "-c", EVERY_ROUTE, tmp_path, str(verbose)]
    done = subprocess.run(argv, capture_output=True, env={}, timeout=60)
    assert (done.returncode, done.stderr) == (70, b"")
    logged = (tmp_path / "logs" / "test.log").read_text()
    for route in ("finaliser", "warning", "thread", "main", "actor"):
        assert (f"planted-{route}" in logged) is verbose
    report = Client(tmp_path, env={}).report()
    assert [failure["type"] for failure in report.failures] == ["builtins.KeyError"] * 3
    assert report.crashes[0]["stack"][0].startswith("__main__:fail:")
    assert not any("planted" in file.read_text() for file in tmp_path.glob("reports/*"))


def test_a_hash_is_the_same_within_a_home_and_differs_between_homes(tmp_path):
    (tmp_path / "other").mkdir()
    homes = (tmp_path, tmp_path, tmp_path / "other")
    first, again, other = (rendered(hash_key(h), text=Private("a"))["private"] for h in homes)
    assert first == again != other


def test_a_path_passed_as_public_is_hashed_all_the_same():
    line = rendered(code="/home/me/repo", pid=3)
    assert line["pid"] == 3 and "code" not in line and line["private"]["code"].startswith("#")


def test_a_verbose_value_is_bounded_and_has_its_credentials_masked():
    value = {"content": "x" * 10**6, "path": "a.txt", "command": "echo ghp_" + "A1" * 18}
    shown = rendered(verbose=True, input=Private(value))["private"]["input"]
    assert len(shown.pop("content")) <= TEXT_CHARS_MAX + 1
    assert shown == {"path": "a.txt", "command": "echo [masked]"}


def test_the_environment_is_shown_without_secrets_or_strangers():
    env = {"NUCLEIC_NOTE": "n", "NUCLEIC_TOKEN": "t", "X_API_KEY": "k", "X_HOME": "h", "ELSE": "e"}
    assert shown_environment(env, ["X_API_KEY", "X_HOME"]) == {
        "NUCLEIC_NOTE": "n",
        "NUCLEIC_TOKEN": "[set]",
        "X_API_KEY": "[set]",
        "X_HOME": "h",
    }


def test_a_report_drops_whatever_is_not_on_the_allow_list(tmp_path):
    (tmp_path / "reports").mkdir()
    session = {"agent": "mine", "agent_version": "1.0-mine", "last_event": {"kind": "mine"}}
    crash = {"role": "worker", "note": "mine", "type": "mine.Error", "stack": ["mine:f:1"]}
    (tmp_path / "reports" / "crash-1.json").write_text(json.dumps(crash | {"session": session}))
    (tmp_path / "reports" / "crash-2.json").write_text("{torn")
    assert Client(tmp_path, env={}).report().crashes == [{"role": "worker"}]


def test_a_shape_is_recorded_known_or_unknown():
    kinds = ("approval_requested", "tool_started", "checkpoint", "raw", "from_the_future")
    found = [shape("claude", kind) for kind in kinds]
    assert found == ["recorded", "recorded", "known", "unknown", "unknown"]
    assert shape("my-agent", "tool_started") == "known"


@pytest.mark.parametrize(
    ("source", "faults"),
    [
        ('log("a", "store", session=folder.id, count=len(files), text=Private(event.text))', 0),
        ('log("a", prompt=event.text)', 1),
        ('log("a", id=state.setup.name)', 1),
        ('log(f"wrote {path}")', 1),
        ('log("a", code=str(error))', 1),
        ('log("a", code=code or event.summary)', 1),
        ('code = event.output[:9]\nlog("a", code=code)', 1),
        ('log("a", **event.input)', 1),
        ('from nucleic.telemetry.log import log_into as say\nsay(path, on, "a", b=place.repo)', 1),
        ("from loguru import logger", 1),
        ("import nucleic.telemetry.log", 1),
        ("print(error)", 1),
    ],
)
def test_the_lint_finds_content_passed_as_public(tmp_path, source, faults):
    file = tmp_path / "planted.py"
    file.write_text(f"from nucleic.telemetry.log import Private, log\n{source}\n")
    assert len(list(LINT["faults"](file))) == faults
