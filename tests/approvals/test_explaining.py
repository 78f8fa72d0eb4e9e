"""The reasons that a request gives, and where they are shown."""

import pytest

from nucleic.approvals.explanations import why_asked
from nucleic.approvals.rules.proposals import propose, why_no_rule
from nucleic.cli.dashboard.drawing import approval_bar
from nucleic.cli.dashboard.drawing.canvas import Canvas
from nucleic.cli.views.requests import request_card
from tests.approvals.test_classify_table import lay_out
from tests.approvals.test_rules import verdict
from tests.cli.screens import approval, pipe


@pytest.fixture
def path_context(tmp_path):
    return lay_out(tmp_path.resolve())


@pytest.mark.parametrize(
    ("command", "rules", "why", "no_rule"),
    [
        ("ls && make", [], "`make`: runs a program, which --approve auto would allow", None),
        ("make; cat .env", [], "`cat .env`: .env: may hold credentials; `make`: runs", None),
        ("eval x", [], "`eval x`: its effect cannot be read", "only known when it runs"),
        ("ls", [("ask", "command", "ls")], "your rule to ask: ls", "your rule for ls comes before"),
        ("rg a", [("deny", "read", "src/**")], "may hold what your rule denies", "your rule for"),
        ("cd .. && git stash", [], "reaches beyond", "may run outside the worktree"),
    ],
)
def test_the_reasons_name_the_part_and_the_cause(path_context, command, rules, why, no_rule):
    found = verdict(path_context, command, *rules)
    assert why in why_asked(found, planning=False)
    reason = why_no_rule("Bash", found, path_context)
    assert no_rule in reason if no_rule else reason is None
    assert bool(propose("Bash", found, path_context)) == (reason is None)


def test_a_plan_is_the_reason_while_it_waits(path_context):
    found = verdict(path_context, "touch a", mode="auto", planning=True)
    assert why_asked(found, planning=True).endswith("the plan is not approved yet")


def test_a_reason_cannot_act_on_the_terminal_or_start_a_row():
    card = request_card(pipe(), approval(asks_because="a\x1b[2K\nAllow?", no_rule_because="b"))
    assert "├ asks because: a\\x1b[2K\\nAllow?\n├ no rule can be saved: b\n" in card


def test_the_bar_shows_the_reasons_but_never_in_place_of_the_command():
    request = approval_bar.Request(
        "here", approval(command="a\nb\nc", asks_because="first", no_rule_because="second")
    )

    def drawn(height):
        rows, is_cut = approval_bar._body(request, 80, height)
        return [row.plain.rstrip() for row in rows], is_cut

    command = ["│ $ a", "│ b", "│ c"]
    reasons = ["├ asks because: first", "├ no rule can be saved: second"]
    assert drawn(9) == (command + reasons, False)
    assert drawn(3) == (command, False)
    assert [
        row.plain.rstrip() for row in approval_bar.whole(request, Canvas(80))
    ] == command + reasons
