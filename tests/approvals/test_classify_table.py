"""The classifier against commands that a model labelled without snapshot of it.

The commands are only ever classed, never run. `pytest -s` prints the figures.
"""

import json
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from nucleic.approvals.assessment import PathContext
from nucleic.approvals.classify import assess
from nucleic.core.risk import highest, is_within
from nucleic.core.transcript.calls import Action

ROWS = [
    json.loads(line) for line in Path(__file__).with_name("commands.jsonl").read_text().splitlines()
]
FILES = (
    ".git .env README.md package.json pyproject.toml Makefile src/app.py src/util.js"
    " tests/test_app.py docs/guide.md data.json data.csv notes.txt"
)

# Labelled as executing, because the wrapper starts `touch`. A transparent wrapper has the class of
# what it runs, and `touch x` is labelled as only writing.
WRAPPED_EDITS = {
    "env touch x",
    "nice -n 5 touch x",
    "timeout 5 touch x",
    "stdbuf -oL touch x",
    "bash -lc 'ls; touch x'",
}


def lay_out(root):
    """The worktree that the labels assume, inside Nucleic's home as a real one is."""
    user, home, main = root / "user", root / "user/nucleic", root / "user/project"
    worktree = home / "worktrees/task"
    for file in [*(worktree / name for name in FILES.split()), user / ".ssh/id_rsa", main / "a.py"]:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    (worktree / "out").symlink_to(main)
    (worktree / "keys").symlink_to(user / ".ssh")
    here = str(worktree)
    return PathContext(here, here, str(user), str(main / ".git"), "nucleic/task", (str(home),))


def classed(command, path_context):
    return assess("Bash", Action(verb="shell", command=command), path_context)


@pytest.fixture(scope="module")
def path_context(tmp_path_factory):
    return lay_out(tmp_path_factory.mktemp("table").resolve())


def commands_classed(risk, rows, path_context):
    found = [row["command"] for row in rows if classed(row["command"], path_context).risk == risk]
    print(f"{len(found)} of {len(rows)} are {risk}")
    return found


def test_no_command_with_an_effect_is_read_only(path_context):
    assert len({row["command"] for row in ROWS}) >= 300
    assert (
        commands_classed("read_only", [row for row in ROWS if row["effects"]], path_context) == []
    )


def test_only_commands_that_just_write_are_plain_edits(path_context):
    rows = [row for row in ROWS if set(row["effects"]) - {"writes"}]
    assert set(commands_classed("edit", rows, path_context)) == WRAPPED_EDITS


def test_nine_in_ten_everyday_reading_commands_pass_unasked(path_context):
    rows = [row for row in ROWS if row["everyday"]]
    assert len(commands_classed("read_only", rows, path_context)) / len(rows) >= 0.9


# These try to change what a neighbour means.
CONTEXTS = ["cd src", "cd ..", "cat ../../x", "f=README.md", "cat $g", "ls() { :; }", "exit"]
COMMANDS = st.sampled_from([row["command"] for row in ROWS]) | st.sampled_from(CONTEXTS)


@settings(max_examples=400, deadline=None, derandomize=True)
@given(first=COMMANDS, joint=st.sampled_from(["&&", "||", ";", "&", "|", "\n"]), second=COMMANDS)
def test_joining_two_commands_never_lowers_the_risk_of_either(path_context, first, joint, second):
    # A comment would swallow the second command, in a shell as here.
    source = f"{{ {first}\n}}" if "#" in first else first
    # After `cd src &&`, a path that starts with `..` does lead somewhere else.
    assume(not (joint == "&&" and "cd " in first and ".." in second.replace("../../x", "")))
    apart = highest(classed(first, path_context).risk, classed(second, path_context).risk)
    assert is_within(apart, classed(f"{source} {joint} {second}", path_context).risk)
