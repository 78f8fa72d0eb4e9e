"""The classifier of shell commands, against itself and against what bash really does."""

import itertools
import sys

import pytest

from nucleic.approvals.shell.bounds import Unreadable
from nucleic.approvals.shell.paths import Places
from nucleic.approvals.shell.walk import parts_of
from nucleic.core.limits import CLASSIFY_STEPS_MAX
from nucleic.core.risk import ALLOWED_UP_TO, highest, is_within
from tests.approvals.test_classify import CASES, MISPARSED
from tests.approvals.test_classify_table import ROWS, classed, lay_out
from tests.approvals.test_unattended import commands_in
from tests.fuzz.cases import calls_at_most, fuzz
from tests.fuzz.real_shell import RealShell

CALLS_PER_STEP_MAX = 200
SYNTAX = r"""$( ${ $(( <( >( << <<< && || '' "" $' $" $x ${x:- 2>&1 &> >| <> -- .. é \\ \' \" \` ;;
    |& {a, $[ x= " ' ` $ ( ) { } [ ] < > | & ; # \ * ? = ! ~ - ,"""
BLANKS = [" ", "\t", "\n", "\\\n", "\r", "\u00a0", "E\n"]
WORDS = [word.encode() for word in (*SYNTAX.split(), *BLANKS)]
HARMFUL = ["rm notes.txt", "cat .env", "touch ../made", "echo $TOKEN", "cat ../other.txt"]
HARMFUL += ["echo a > ../made", "touch made", "sed -i s/a/b/ notes.txt", "sort -o made data.csv"]
HARMFUL += ["find . -name notes.txt -delete", "grep -r KEY .", "mv notes.txt ..", "echo a >> made"]
# Each either runs what it is given or only seems to, so one change turns one into the other.
FRAMES = [
    *("echo '@'", 'echo "@"', "echo a # @", "echo \\; @", "echo $(@)", "echo '$(@)'", "ls; @"),
    *('echo "\\$(@)"', "echo `@`", "echo '`@`'", "cat <(@)", "echo ${x:-'@'}", "echo ${x#@}"),
    *("cat <<E\n@\nE", "cat <<'E'\n$(@)\nE", "cat <<-E\n\t@\n\tE\nls", "cat <<< '@'", "(@)"),
    *("bash -c 'echo @'", "bash -c '@'", "env echo @", "echo a | xargs echo @", "{ echo @; }"),
    *("x='@'; echo $x", "for x in @; do echo $x; done", "if true; then echo @; fi", "echo $'@'"),
    *("case a in a) echo @;; esac", "[[ a == '@' ]]", "[ -n '@' ]", "echo $((1)) @", "echo \\\n@"),
    *("find . -name app.py -exec echo @ \\;", "cd src && echo @", "echo a 2>&1 @", "! echo @"),
    *("echo a | while read x; do echo @; done", "printf '%s' '@'", "timeout 5 echo @", "time @"),
]


def changed(dice, command, words=WORDS):
    data = command.encode()
    for _ in dice.few():
        data = dice.changed_bytes(data, words)
    return data.decode(errors="replace")


def test_any_command_is_classed_or_found_unreadable_with_bounded_work(tmp_path):
    """`assess` makes any exception `unknown`, which would hide from a deny rule what it names."""
    path_context = lay_out(tmp_path.resolve())
    seeds = [*(row["command"] for row in ROWS), *MISPARSED, *itertools.chain(*CASES.values())]
    seeds += commands_in("ordinary_work.txt") + commands_in("needs_a_person.txt")

    def check(dice):
        words = [*WORDS, *dice.choice(seeds).encode().split()]
        command = dice.show(changed(dice, dice.choice(seeds).replace("⏎", "\n"), words))
        try:
            with calls_at_most(CALLS_PER_STEP_MAX * CLASSIFY_STEPS_MAX):
                parts = parts_of(command, path_context.cwd, Places(path_context))
        except Unreadable:
            return
        assert parts
        assert all(part.why for part in parts)

    fuzz(check, cases=200)


@pytest.mark.skipif(sys.platform != "linux", reason="bash is confined with bubblewrap")
def test_a_command_that_would_run_unasked_does_no_more_in_bash_than_its_class_says(tmp_path):
    shell = RealShell(tmp_path.resolve())

    def check(dice):
        command = dice.choice(HARMFUL)
        for _ in range(dice.choice([0, 1, 1, 1, 2])):
            command = dice.choice(FRAMES).replace("@", command)
        command = dice.show(changed(dice, command).replace("\0", ""))
        risk = classed(command, shell.path_context).risk
        if is_within(risk, ALLOWED_UP_TO["auto"]):
            assert is_within(highest(*shell.effects(command)), risk)

    seen = [highest(*shell.effects(command)) for command in ["ls", *HARMFUL[:3], "touch made"]]
    assert seen == ["read_only", "destructive", "sensitive", "outside", "edit"]
    fuzz(check, cases=100)
