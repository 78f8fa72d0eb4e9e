import json
import re
import sys
from pathlib import Path

import click
import pytest

from nucleic.api import Client
from nucleic.cli.group import nucleic
from nucleic.cli.main import run
from nucleic.cli.output.pager import page
from nucleic.cli.output.screen import Screen
from nucleic.core.version import VERSION


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("NUCLEIC_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("NUCLEIC_DEBUG", raising=False)


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["lss"], "Did you mean 'ls'?"),
        (["status"], "Did you mean 'ls'?"),
        (["stop", "a"], "Did you mean 'kill'?"),
        (["fix the test"], "Is it a task?"),
        (["run", "a", "--yolo"], "after --."),
        (["send", "a", "add", "tests"], "in quotes"),
        (["ls", "--status", "asleep"], "is not one of"),
        (["run"], "Missing argument"),
        (["run", "fix", "it"], "put it in quotes"),
        (["send", "a", "b", "--steer", "--interrupt"], "not both"),
        (["kill"], "--all"),
        (["kill", "a", "--all"], "--all"),
        (["resume"], "--interrupted"),
        (["wait", "a", "--timeout", "nan"], "0 or more"),
        (["logs", "a", "-n", "-1"], "-n"),
        (["approve", "a-1", "--input", "{"], "not JSON"),
        (["approve", "a-1", "--input", "null"], "JSON object"),
    ],
)
def test_wrong_usage_exits_2_and_says_what_to_type(arguments, told, capsys):
    assert run(arguments) == 2
    out, err = capsys.readouterr()
    assert (out, told in err, "fix: nucleic" in err) == ("", True, True)

    assert run([*arguments, "--json"]) == 2
    error = json.loads(capsys.readouterr().err)["error"]
    assert (error["code"], told in error["message"]) == ("usage", True)


@pytest.mark.parametrize("group", ["audit", "devices", "hosts", "rules", "service"])
def test_a_group_alone_names_its_commands_in_one_line(group, capsys):
    assert run([group]) == 2
    error, fix = capsys.readouterr().err.splitlines()
    assert error.startswith("error: Name what to do: ")
    assert fix == f"  fix: nucleic {group} --help"


@pytest.mark.parametrize(("command", "lister"), [("diff", "ls"), ("deny", "approvals")])
def test_a_missing_name_points_to_the_list_of_them(command, lister, capsys):
    assert run([command]) == 2
    assert f"fix: nucleic {lister}," in capsys.readouterr().err


def test_a_pager_that_is_not_installed_is_passed_over_in_silence(capfd):
    page(Screen.of(sys.stdout), "text\n", "less")
    assert capfd.readouterr() == ("text\n", "")


def test_a_bug_gives_a_short_message_unless_a_traceback_is_asked_for(monkeypatch, capsys):
    monkeypatch.setattr(Client, "sessions", lambda *_, **__: 1 / 0)
    assert run(["ls"]) == 1
    err = capsys.readouterr().err
    assert "internal error: ZeroDivisionError" in err
    assert len(err.splitlines()) == 2

    monkeypatch.setenv("NUCLEIC_DEBUG", "1")
    with pytest.raises(ZeroDivisionError):
        run(["ls"])


def test_with_no_sessions_the_hint_is_not_data(capsys):
    assert run([]) == 0
    out, err = capsys.readouterr()
    assert (out, "nucleic run" in err) == ("", True)
    assert run(["ls", "--json"]) == 0
    assert capsys.readouterr() == ("[]\n", "")


def test_version(capsys):
    assert run(["--version"]) == 0
    assert capsys.readouterr().out == f"nucleic {VERSION}\n"


def test_the_manual_has_every_command_and_flag():
    manual = (Path(__file__).parents[2] / "docs/reference/commands.md").read_text(encoding="utf-8")
    context = click.Context(nucleic)
    for name in nucleic.list_commands(context):
        usage = re.search(rf"^nucleic {name}\b.*(\n +\[.*)*", manual, re.MULTILINE)
        assert usage, name
        options = [p for p in nucleic.get_command(context, name).params if p.expose_value]
        flags = {max(p.opts, key=len) for p in options if isinstance(p, click.Option)}
        assert flags <= set(re.findall(r"-[-\w]+", usage[0])), name
