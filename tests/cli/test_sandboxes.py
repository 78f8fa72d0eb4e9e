"""The flags for a sandbox, and how the commands show one."""

import json

import pytest

from tests.support.sandboxes import configure_sandbox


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
