"""Text that starts with a dash, and options that are given twice."""

import json
from unittest import mock

import click
import pytest

from nucleic.api import Client, NucleicError, Session
from nucleic.cli.group import nucleic
from nucleic.cli.invocation import Invocation
from nucleic.cli.main import run
from nucleic.sync import Remotes

TEXTS = [
    "- fix the tests",
    "--- a/file",
    "-1 is wrong",
    "-1",
    "--force should be the default",
    "--json is slow",
    "--jobs=4 is too few",
    "-d is broken",
    "-> next",
    "- one\n- two\n",
    "-修复",
]


@pytest.fixture
def asked(tmp_path, monkeypatch):
    """Records the first call that would change something, and ends the command there."""
    monkeypatch.setenv("NUCLEIC_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    record = mock.Mock(side_effect=NucleicError("recorded", "Recorded.", ""))
    for method in ("run", "send", "answer", "deny", "add_rule", "check_command", "merge"):
        monkeypatch.setattr(Client, method, record)
    monkeypatch.setattr(Client, "resolve", lambda _, name, prefix: name)
    monkeypatch.setattr(Client, "session", lambda _, s, brief: Session(id=s, name=s, status="idle"))
    return record


@pytest.mark.parametrize(
    "line",
    [
        "run TEXT",
        "run -d TEXT --agent codex",
        "run -- TEXT",
        "send s TEXT --steer",
        "send s -- TEXT",
        "answer a-1 first TEXT",
        "deny a-1 -m TEXT",
        "rules add deny TEXT --everywhere",
        "rules check TEXT",
        "merge s -m TEXT",
    ],
)
def test_what_cannot_be_an_option_is_text(line, asked):
    for text in TEXTS:
        assert run([text if word == "TEXT" else word for word in line.split()]) == 1, text
        assert text in (*asked.call_args.args, *asked.call_args.kwargs.values())


@pytest.mark.parametrize(
    "words",
    [
        ["- fix", "--", "--add-dir", "- x"],
        ["--", "- fix", "--", "--add-dir", "- x"],
        ["--", "- fix", "--add-dir", "- x"],
    ],
)
def test_the_agents_flags_still_follow_the_dashes(words, asked):
    run(["run", "--model=a b", *words])
    (prompt,), options = asked.call_args
    assert (prompt, options["model"]) == ("- fix", "a b")
    assert options["agent_args"] == ["--add-dir", "- x"]


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["run", "--agnet", "codex", "- fix"], "--agnet"),
        (["run", "--nmae=a b", "fix"], "No such option"),
        (["run", "-x"], "No such option"),
        (["run", "--", "--add-dir", "x"], "Missing argument"),
        (["run", "--", "fix", "it"], "in quotes"),
        (["run", "- fix", "it"], "in quotes"),
        (["run", "- fix", "--name"], "requires an argument"),
        (["send", "s", "--stere"], "put -- before it"),
        (["merge", "s", "--mesage=a b"], "No such option"),
        (["- fix the tests"], "nucleic run '- fix the tests'"),
    ],
)
def test_a_mistake_is_still_reported(words, told, asked, capsys):
    assert run(words) == 2
    assert told in capsys.readouterr().err and not asked.called


def test_a_value_is_never_taken_for_an_option(asked, capsys):
    run(["deny", "a-1", "-muse the other one"])
    assert asked.call_args.kwargs["message"] == "use the other one"
    run(["deny", "a-1", "-m", "--json"])
    assert capsys.readouterr().err == "error: Recorded.\n" * 2


def test_the_last_value_wins_with_a_warning(asked, capsys):
    run(["run", "--agent", "claude", "fix", "--agent=codex", "--", "--agent", "x"])
    assert asked.call_args.kwargs["agent"] == "codex"
    out, err = capsys.readouterr()
    assert (out, "warning: --agent" in err) == ("", True)
    assert "'codex' is used and not 'claude'." in err

    run(["run", "fix", "--agent", "codex", "--agent", "codex"])
    assert "warning" not in capsys.readouterr().err
    run(["run", "fix", "--agent", "claude", "--agent", "codex", "--json"])
    assert json.loads(capsys.readouterr().err)["error"]["code"] == "recorded"


def valued_options(command, path):
    for option in command.params:
        if isinstance(option, click.Option) and not (option.is_flag or option.multiple):
            yield path, option
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from valued_options(command.get_command(None, name), [*path, name])


def test_every_option_of_every_command_warns(capsys):
    found = list(valued_options(nucleic, []))
    assert len(found) > 50
    for path, option in found:
        assert run([*path, option.opts[0], "1", option.opts[-1], "2", "--help"]) == 0
        assert f"warning: {max(option.opts, key=len)} " in capsys.readouterr().err, path


@pytest.mark.parametrize(
    ("words", "host", "text"),
    [
        (["send", "s", "hi", "--host", "box"], "box", "hi"),
        (["send", "--host=box", "s", "--", "--host"], "box", "--host"),
        (["run", "--host", "box", "hi", "-d"], "box", "hi"),
        (["rules", "--host", "box", "add", "deny", "hi"], "box", "hi"),
        (["rules", "add", "deny", "hi", "--host", "box"], "box", "hi"),
        (["send", "s", "--host=box is down"], None, "--host=box is down"),
        (["send", "s", "--host box"], None, "--host box"),
        (["deny", "a-1", "-m", "--host"], None, "--host"),
        (["run", "hi", "--", "--host", "box"], None, ["--host", "box"]),
    ],
)
def test_the_host_may_be_named_anywhere_but_in_text(words, host, text, asked, monkeypatch):
    hosts = []
    monkeypatch.setattr(Invocation, "new_client", lambda c, _: hosts.append(c.host) or Client())
    assert run(words) == 1
    assert set(hosts) == {host}
    assert text in (*asked.call_args.args, *asked.call_args.kwargs.values())


@pytest.mark.parametrize(
    ("words", "told"),
    [(["ls", "--host"], "requires an argument"), (["pair", "--host", "box"], "takes no --host")],
)
def test_a_misplaced_host_is_a_usage_error(words, told, asked, capsys):
    assert (run(words), told in capsys.readouterr().err) == (2, True)


@pytest.mark.parametrize(
    ("words", "listen"),
    [
        ([], False),
        (["--listen"], True),
        (["--listen", "--name", "n"], True),
        (["--listen", "9"], "9"),
    ],
)
def test_the_address_to_listen_on_may_be_left_out(words, listen, asked, monkeypatch):
    monkeypatch.setattr(Remotes, "invite", asked)
    assert run(["pair", *words]) == 1
    assert asked.call_args.kwargs["listen"] == listen
