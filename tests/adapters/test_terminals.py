"""The command lines that `nucleic open` runs."""

import shlex

import pytest

from nucleic.adapters.base import Launch
from nucleic.adapters.registry import ADAPTERS

PLANNING = {"model": "m", "plan": True}


@pytest.mark.parametrize(
    ("agent", "program", "args", "session", "expected"),
    [
        ("claude", "c", "", {}, "c --resume=ID"),
        (
            "claude",
            "c",
            "-p --max-turns 3 --add-dir x --json-schema={} --include-hook-events",
            PLANNING,
            "c --resume=ID --add-dir x --model=m --permission-mode=plan",
        ),
        ("codex", "c", "-a untrusted --no-daemon", {}, "c resume ID --no-daemon"),
        (
            "codex",
            "c",
            "-s read-only --yolo -ca=b --add-dir x --code-mode-host h",
            {"model": "m"},
            "c resume ID --no-daemon --model=m --sandbox=danger-full-access "
            "--ask-for-approval=never --add-dir=/w/x -c a=b",
        ),
        ("codex", "c", "--approve-for-me", {}, "c resume ID --no-daemon --approve-for-me"),
        (
            "codex",
            "c",
            "--approve-for-me -s read-only",
            {},
            "c resume ID --no-daemon --sandbox=read-only --ask-for-approval=on-request",
        ),
        ("gemini", "g --acp", "-m own -y", {}, "g -m own -y --resume=ID"),
        (
            "gemini",
            "npx -y g --acp",
            "-m own -y --skip-trust",
            PLANNING,
            "npx -y g --skip-trust --resume=ID --model=m --approval-mode=plan",
        ),
        (
            "opencode",
            "o acp",
            "--cwd x --print-logs",
            PLANNING,
            "o --print-logs --session=ID --model=m --agent=plan",
        ),
        ("acp", "other --acp", "", {}, None),
    ],
)
def test_it_has_the_users_flags_that_still_apply(agent, program, args, session, expected):
    launch = Launch(tuple(program.split()), "/w", "NEW", "ID", tuple(args.split()), **session)
    argv = ADAPTERS[agent](launch).terminal_argv()
    assert (argv and shlex.join(argv)) == expected
