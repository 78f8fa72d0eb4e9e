"""Commands that the BSD tools of macOS read differently from GNU's."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from nucleic.core.risk import is_within
from tests.approvals.test_classify_table import classed, lay_out

CASES = {
    "head README.md -n ~/.ssh/id_rsa": "outside",
    "tail README.md -c .env": "sensitive",
    "cut -f1 README.md -d ../a": "outside",
    "uniq notes.txt -f ../a": "unknown",
    "mkdir a -m ../b": "unknown",
    "touch a -r ../../../project/a.py": "unknown",
    "truncate -s 0 notes.txt -s ../a": "destructive",
    "awk 1 README.md -v ~/.ssh/id_rsa": "outside",
    "grep -C 1 ~/.ssh/id_rsa": "outside",
    "grep a README.md -e ~/.ssh/id_rsa": "outside",
    "sed 'w /Users/me/.zshrc' -e p": "unknown",
    "sed -l 'w F' p": "unknown",
    "sed -i p 'w F' f": "unknown",
    "sed -I p 's/a/b/w F' f": "unknown",
    "sed -l w../a p": "outside",
    "sed -i p 'p;w../a' f": "outside",
    "sed -l r.env p": "sensitive",
    "sed p README.md -e ~/.ssh/id_rsa": "unknown",
    "base64 -i../a": "outside",
    "file -M../a README.md": "outside",
    "find -f.. -name a": "outside",
    "find -Lx . -name a": "outside",
    "date -d 1": "outside",
    "date -t60": "outside",
    "arch -x86_64 rm -rf ~": "destructive",
    "arch -e A=1 ls": "unknown",
    "caffeinate -i git push": "outside",
    "xcrun git push": "outside",
    "pbpaste": "sensitive",
    "gsed -i s/a/b/ ../a": "outside",
    "trash notes.txt": "destructive",
}
UNCHANGED = {
    "arch": "read_only",
    "head README.md -n 5": "read_only",
    "ls src -la": "read_only",
    "grep -rn TODO . --include '*.py' -C 3": "read_only",
    "date -v-1d +%F": "read_only",
    "date -j -f %s 0 +%F": "read_only",
    "base64 -i README.md": "read_only",
    "sed -i s/a/b/ README.md": "edit",
    "sed -i s/a/b/ src/app.py requirements.txt": "edit",
    "sed -i s/a/b/ web/app.js": "edit",
    "sed -i '' -e s/a/b/ -e /c/d notes.txt": "edit",
    "sed s/a/b/ notes.txt -i": "edit",
    "cp src docs -r": "edit",
}


@pytest.fixture
def path_context(tmp_path):
    return lay_out(tmp_path.resolve())


def test_the_higher_of_the_two_readings_counts(path_context):
    assert {command: classed(command, path_context).risk for command in CASES} == CASES


def test_everyday_commands_keep_their_class(path_context):
    assert {command: classed(command, path_context).risk for command in UNCHANGED} == UNCHANGED


@pytest.mark.parametrize(
    "command",
    [
        "head README.md -n OUTSIDE",
        "tail -n 1 README.md -c OUTSIDE",
        "cut -c 1-9 README.md -d OUTSIDE",
        "paste README.md -d OUTSIDE",
        "sort README.md -k OUTSIDE",
        "hexdump -C README.md -n OUTSIDE",
        "column README.md -s OUTSIDE",
        "grep . README.md -m OUTSIDE",
        "sed p README.md -l OUTSIDE",
        "sed 'w OUTSIDE' -e p",
        "truncate -s 0 notes.txt -s OUTSIDE",
        "touch notes.txt -d OUTSIDE",
        "original-awk '{ print } { nextfile }' -v OUTSIDE",
    ],
)
def test_what_really_reaches_outside_is_never_allowed(path_context, tmp_path, command):
    """POSIXLY_CORRECT makes GNU's tools stop at the first operand. original-awk is macOS's awk."""
    outside = tmp_path / "outside.txt"
    outside.write_text("canary\n")
    os.utime(outside, (0, 0))
    command = command.replace("OUTSIDE", str(outside))
    argv = shlex.split(command)
    if shutil.which(argv[0]) is None:
        pytest.skip(f"{argv[0]} is not installed")
    for name in ("-d", "-k", "-v"):  # paste, sort and awk stop at a file that they cannot open.
        Path(path_context.worktree, name).touch()
    env = {"PATH": os.environ["PATH"], "POSIXLY_CORRECT": "1"}
    done = subprocess.run(argv, cwd=path_context.worktree, env=env, capture_output=True, input=b"")
    assert b"canary" in done.stdout or outside.stat().st_mtime != 0, done.stderr
    risk = classed(command.removeprefix("original-"), path_context).risk
    assert not is_within(risk, "network")
