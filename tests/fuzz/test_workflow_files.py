"""Workflow files, changed by their tables and by their text."""

import contextlib
import re
import tomllib
from pathlib import Path

import tomlkit

from nucleic.core import names
from nucleic.core.errors import NucleicError
from nucleic.operations.workflows import files
from tests.fuzz.cases import calls_at_most, fuzz
from tests.fuzz.dice import ODD_BYTES

CALLS_PER_BYTE_MAX = 200
PATH = Path("tonight.toml")
GUIDE = (Path(__file__).parents[2] / "docs/guides/workflows.md").read_text()
EVERY_KEY = """
into = "main"
agent = "claude"
model = "small"
approve = "auto"
sandbox = false
rounds = 2
resume_on_limit = true
task = [
    { name = "a", prompt = "One.", review = "", cluster = true, cpu = 500, memory = 512 },
    { name = "b", prompt = "Two.", after = ["a"], constraints = ["gpu=yes"], check = "true" },
    { name = "c", prompt = "Three.", after = ["b", "a"], attempts = ["codex", "claude"] },
]
"""
SEEDS = [re.search(r"```toml\n(.*?)```", GUIDE, re.DOTALL)[1], EVERY_KEY]
WORDS = [*ODD_BYTES, b"[[task]]\n", b"[task]\n", b"[task.x]\n", b'"""', b"'", b"=", b".", b"#"]
WORDS += [b"nan", b"inf", b"9" * 5000, b"0x" + b"f" * 5000, b"1979-05-27", b"07:32:00", b"\\u0000"]
WORDS += [b"\\u001b", b"\\ud800", b"\xef\xbb\xbf", "“".encode(), b'"a"', b'"c"', b'"export"']


def changed_text(dice):
    text = dice.choice(SEEDS)
    if dice.random() < 0.6:
        tables = tomllib.loads(text)
        if dice.random() < 0.3:
            dice.choice(tables["task"])["after"] = [dice.choice(tables["task"])["name"]]
        for _ in dice.few():
            tables = dice.changed_value(tables, [tomllib.loads(dice.choice(SEEDS))])
        with contextlib.suppress(Exception):  # TOML cannot say everything that JSON can.
            return tomlkit.dumps(tables)
    data = text.encode()
    for _ in dice.few():
        data = dice.changed_bytes(data, WORDS)
    return data.decode(errors="surrogateescape")


def read(text):
    file = files.parse(text, PATH)
    return file, files.depths(file, PATH)


def test_a_file_is_refused_with_its_name_or_gives_tasks_that_can_run_in_order():
    def check(dice):
        text = dice.show(changed_text(dice))
        try:
            with calls_at_most(50_000 + CALLS_PER_BYTE_MAX * len(text)):
                file, depths = read(text)
        except NucleicError as error:
            message = error.message
            assert (error.code, str(PATH) in message) == ("bad_workflow", True)  # noqa: PT017
            assert message.isprintable()
            return
        assert sorted(depths) == sorted(task.name for task in file.task)
        for task in file.task:
            names.check_label(task.name, "a name")
            assert task.prompt.strip()
            assert all(depths[earlier] < depths[task.name] for earlier in task.after)
            assert "\\u0000" not in file.settings_of(task).model_dump_json()
        assert files.WorkflowFile.model_validate_json(file.model_dump_json()) == file

    assert [max(read(seed)[1].values()) for seed in SEEDS] == [1, 2]
    fuzz(check, cases=200)
