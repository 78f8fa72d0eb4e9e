"""Rules, and the reasons for a decision."""

import shlex
from collections.abc import Sequence

from nucleic.api import Rule, RuleCheck
from nucleic.cli.output.screen import Screen
from nucleic.cli.views.table import Column, table
from nucleic.core.text.display import revealed

_STYLES = {"allow": "green", "ask": "yellow", "deny": "red"}


def describe(rule: Rule) -> str:
    """Describes a rule as the arguments that `rules add` would take."""
    flag = "" if rule.kind == "command" else f"--{rule.kind} "
    return revealed(f"{rule.effect} {flag}{shlex.quote(rule.pattern)}").replace("\n", "\\n")


def rule_line(screen: Screen, verb: str, rule: Rule) -> str:
    ceiling = f", up to risk {rule.risk}" if rule.risk else ""
    where = {"session": f"in session {rule.session}", "repo": f"in {rule.repo}"}
    scope = where.get(rule.scope, "everywhere")
    return screen.paint(f"{verb} rule {rule.id}: {describe(rule)} {scope}{ceiling}.")


def rule_table(screen: Screen, rules: Sequence[Rule]) -> str:
    scopes = [f"session {r.session}" if r.session else r.repo or "everywhere" for r in rules]
    return table(
        screen,
        [
            Column("ID", [rule.id or "" for rule in rules]),
            Column("RULE", list(map(describe, rules)), [_STYLES[rule.effect] for rule in rules]),
            Column("UP TO", [rule.risk or "" for rule in rules]),
            Column("WHERE", scopes, width_min=12),
        ],
    )


def explanation(screen: Screen, checked: RuleCheck) -> str:
    verdict = screen.paint(checked.decision, f"bold {_STYLES[checked.decision]}")
    lines = [f"{verdict}  risk {checked.risk}, mode {checked.mode}"]
    for part in checked.parts:
        decision, rule = str(part["decision"]), part["rule"]
        by = f"rule {part['rule_id']} ({rule})" if rule else f"mode {checked.mode}"
        text = revealed(str(part["text"])).replace("\n", "\\n")
        lines.append(
            f"  {screen.paint(decision.ljust(5), _STYLES[decision])}  {screen.paint(text)}"
        )
        lines.append(screen.paint(f"         {part['risk']}: {part['why']}; by {by}", "dim"))
    return "\n".join(lines)
