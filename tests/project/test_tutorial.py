"""Types the commands of the tutorial, taken from the page, and expects the output that it shows."""

import json
import re
import subprocess
from pathlib import Path

from tests.support.harness import SCRIPTS
from tests.support.waiting import PATIENCE_S

PAGE = Path(__file__).parents[2] / "docs/getting-started.md"

# What the stand-in agent does when a prompt contains the key.
AGENT_SCRIPTS = {
    "greet the world": (
        "WRITE: greet.sh echo Hello, world\nRUN: sh greet.sh\nSAY: greet.sh now greets the world."
    ),
    "one-line README.md": "WRITE: README.md A script that says hello.",
    "exclamation mark": "WRITE: greet.sh echo Hello, world!\nSAY: I added the exclamation mark.",
}


def steps_of(page):
    """Each `$ command` in a console block, with the lines that are shown under it."""
    for block in re.findall(r"^```console\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *shown = step.splitlines()
            yield command, shown


def pattern_for(shown):
    """The lines must come whole and in order. Others may come between, and `...` is any text."""
    lines = (".*".join(map(re.escape, line.split("..."))) for line in shown)
    return re.compile(r"(?s:.*?)".join(f"^{line}$" for line in lines), re.MULTILINE)


def test_the_tutorial_does_what_it_says(nucleic):
    (nucleic.home / "config.toml").unlink()  # A new user has the default settings.
    (nucleic.root / "bin/nucleic").symlink_to(SCRIPTS / "nucleic")
    scripts = nucleic.root / "scripts.json"
    scripts.write_text(json.dumps(AGENT_SCRIPTS))
    folder, printed = nucleic.root, ""

    for command, shown in steps_of(PAGE.read_text(encoding="utf-8")):
        if command.startswith("cd "):
            folder /= command.removeprefix("cd ")
            continue
        if command.endswith(" ID"):
            [request] = nucleic.client.approvals()
            assert request.id in printed, "the reader copies the id from the previous output"
            command = command.removesuffix("ID") + request.id
        done = subprocess.run(
            ["sh", "-c", command],
            cwd=folder,
            env=nucleic.env | {"NUCLEIC_FAKE_SCRIPTS": str(scripts)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=PATIENCE_S,
        )
        printed = done.stdout
        print(f"$ {command}\n{printed}")
        stated = re.search(r"# exits with (\d+)", command)
        assert done.returncode == (int(stated[1]) if stated else 0), command
        assert pattern_for(shown).search(printed), command

    assert len(nucleic.acts("prompt")) == len(AGENT_SCRIPTS)
    assert nucleic.client.sessions() == []
