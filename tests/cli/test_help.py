"""Examples and Tab completion."""

import os
import re
import shlex
import sys
from unittest import mock

import click
import pytest

from nucleic.api import Client, Session
from nucleic.cli.arguments.completion import complete
from nucleic.cli.group import nucleic
from nucleic.cli.main import run


@pytest.mark.parametrize("name", nucleic.list_commands(None))
def test_every_command_shows_examples_that_parse(name, capsys):
    assert run([name, "--help"]) == 0
    shown = capsys.readouterr().out
    module = sys.modules[nucleic.get_command(None, name).callback.__module__]
    for line in module.EXAMPLES[name]:
        assert line in shown
        words = shlex.split(re.search(r"nucleic ([^<>#)]*)", line)[1])
        command = nucleic
        while isinstance(command, click.Group):
            command = command.get_command(None, words.pop(0))
        command.make_context(name, words)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("re", ["resume", "rewind", "restore", "replay", "report", "relay", "repair"]),
        ("merge --st", ["--strategy"]),
        ("run --no-s", ["--no-sandbox", "--no-setup"]),
        ("set parser --approve a", ["ask", "auto", "all"]),
        ("merge parser p", ["parser", "port"]),
        ("diff parser ", ["parser", "port", "s3"]),
        ("audit export --session po", ["port"]),
    ],
)
def test_tab_offers(typed, offered, monkeypatch, capsys, tmp_path):
    names = {"s1": "parser", "s2": "port", "s3": "a $(b)"}
    known = [Session(id=id, name=name, status="idle") for id, name in names.items()]
    monkeypatch.setattr(Client, "sessions", lambda _: known)
    words = {"COMP_WORDS": f"nucleic {typed}", "COMP_CWORD": str(typed.count(" ") + 1)}
    monkeypatch.setattr(os, "environ", {"NUCLEIC_HOME": str(tmp_path), **words})
    assert complete(nucleic, "bash_complete") == 0
    assert re.findall("plain,(.*)", capsys.readouterr().out) == offered


def test_ctrl_c_during_completion_prints_nothing(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(Client, "sessions", mock.Mock(side_effect=KeyboardInterrupt))
    words = {"COMP_WORDS": "nucleic show ", "COMP_CWORD": "2"}
    monkeypatch.setattr(os, "environ", {"NUCLEIC_HOME": str(tmp_path), **words})
    assert (complete(nucleic, "bash_complete"), *capsys.readouterr()) == (130, "", "")


@pytest.mark.parametrize("words", [[], ["workflow", "start"], ["run", "--", "a task"]])
def test_help_is_also_a_command(words, capsys):
    assert run(["help", *words]) == 0
    printed = capsys.readouterr().out
    assert printed.startswith(" ".join(["Usage: nucleic", *words[: [*words, "--"].index("--")]]))
