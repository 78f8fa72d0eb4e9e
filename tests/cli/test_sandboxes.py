"""The flags for a sandbox, and how the commands show one and its requests to connect."""

import contextlib
import json

import pytest

from tests.cli.connections import fetching, users_proxy
from tests.support.sandboxes import configure_sandbox
from tests.support.terminal import Terminal


@pytest.mark.long
def test_the_flags_decide_and_every_view_tells(nucleic, command):
    def start(name, *flags):
        return command("run", "SAY: hi", "--repo", str(nucleic.repo), "--name", name, *flags)

    configure_sandbox(nucleic, default=True)
    code, _, said = start("refused", "--no-sandbox", "--approve", "all")
    assert (code, "--sandbox" in said, nucleic.client.sessions()) == (2, True, [])
    assert "Started free: claude on" in start("free", "--no-sandbox")[2]
    assert "SANDBOX" not in command("ls")[1] and "\nsandbox" not in command("show", "free")[1]
    assert command("set", "free", "--approve", "all")[0] == 2

    assert "Started boxed: claude in a sandbox on" in start("boxed")[2]
    assert "approve all" in command("set", "boxed", "--approve", "all")[1]
    assert ["sandbox", "yes"] in map(str.split, command("show", "boxed")[1].splitlines())
    titles, *rows = command("ls")[1].splitlines()
    marks = {row.split()[0]: row[titles.index("SANDBOX") :][:3] for row in rows}
    assert marks == {"boxed": "yes", "free": "   "}
    listed = json.loads(command("ls", "--json")[1])
    assert {each["name"]: each["sandbox"] for each in listed} == {"boxed": True, "free": False}


@pytest.mark.long
def test_a_request_to_connect_reads_plainly_and_takes_each_answer(nucleic, command, closing):
    configure_sandbox(nucleic)
    env, reached = users_proxy(closing)
    script = fetching("once.test", "always.test", "never.test")
    options = {"repo": nucleic.repo, "name": "job", "sandbox": True, "approve": "all"}
    session = nucleic.client_with(**env).run(script, **options)

    first = nucleic.approval(session)
    for words in (["approvals"], ["wait", "job"], ["ls"], ["approve", "job"]):
        assert "wants to connect to once.test" in "".join(command(*words)[1:]), words
    assert nucleic.approval(session).id != first.id
    with contextlib.closing(Terminal(nucleic.argv("approve"), nucleic.env, nucleic.repo)) as screen:
        screen.see("job wants to connect to always.test", "allow --fetch always.test", "Allow?")
        screen.type("a\r")
        assert screen.exit_code() == 0
    nucleic.approval(session)
    assert "wants to connect to never.test" in command("deny", "job")[1]
    nucleic.settle(session)

    assert reached == ["http://once.test/", "http://always.test/"]
    [rule] = nucleic.client.rules(everything=True)
    assert (rule.kind, rule.pattern, rule.scope) == ("fetch", "always.test", "repo")
    logged = nucleic.cli("logs", "job").stdout.splitlines()
    assert f"? Approval {first.id}: wants to connect to once.test" in logged
    assert '  hosts = ["never.test"]' in logged
