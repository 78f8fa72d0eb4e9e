"""Which of the delegation tools need an approval."""

import pytest

from nucleic.approvals.assessment import PathContext
from nucleic.approvals.classify import assess
from nucleic.approvals.policy import Policy, judge
from nucleic.approvals.rules.matching import Rule
from nucleic.core.delegation import name_in_rules
from nucleic.core.transcript.calls import Action

START, WAIT = "mcp__nucleicabc123__start", "mcp__nucleicabc123__wait"


def decision(tool, policy, session="abc123"):
    context, name = PathContext("/w", "/w", "/h"), name_in_rules(tool, session)
    return judge(name, assess(name, Action(), context), context, policy).decision


@pytest.mark.parametrize(
    ("tool", "policy", "expected"),
    [
        (START, Policy("auto", []), "allow"),
        ("nucleicabc123_start", Policy("all", []), "allow"),
        (START, Policy("edits", []), "ask"),
        (WAIT, Policy("ask", []), "allow"),
        (START, Policy("all", [], planning=True), "ask"),
        (START, Policy("all", [Rule(effect="ask", tool="nucleic start")]), "ask"),
        (WAIT, Policy("auto", [Rule(effect="deny", tool="nucleic *")]), "deny"),
        ("mcp__nucleic__wait", Policy("all", []), "ask"),
        ("mcp__nucleicother1__wait", Policy("all", []), "ask"),
        ("nucleic wait", Policy("all", []), "ask"),
    ],
)
def test_only_the_sessions_own_server_is_trusted_and_rules_still_apply(tool, policy, expected):
    assert decision(tool, policy) == expected


def test_a_session_without_the_tools_trusts_no_such_name():
    assert decision(WAIT, Policy("auto", []), session=None) == "ask"
