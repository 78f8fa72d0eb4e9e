"""Explains why a call needs a person's approval."""

from collections.abc import Sequence

from nucleic.approvals.policy import Ruling, Verdict, is_confined
from nucleic.core.risk import ALLOWED_UP_TO, MODES, RISKS, Mode, is_within
from nucleic.core.text.display import one_line

_PARTS_MAX = 3
_RULES_UNREADABLE = "the rules cannot be read, so nothing is allowed unasked"


def why_asked(verdict: Verdict, *, planning: bool, is_sandboxed: bool = False) -> str | None:
    """Lists the reasons, riskiest part first, in words that stay true if the mode changes."""
    if verdict.trouble:
        return _RULES_UNREADABLE
    asking = [ruling for ruling in verdict.rulings if ruling.decision == "ask"]
    if verdict.decision != "ask" or not asking:
        return None
    asking.sort(key=lambda ruling: RISKS.index(ruling.part.risk), reverse=True)
    may_use_all = is_sandboxed and is_confined(verdict.assessment)
    modes = [mode for mode in MODES if mode != "all" or may_use_all]
    reasons = list(dict.fromkeys(_reason(ruling, planning, modes) for ruling in asking))
    more = [f"and {len(reasons) - _PARTS_MAX} more"] if len(reasons) > _PARTS_MAX else []
    return "; ".join(reasons[:_PARTS_MAX] + more)


def why_connection_asks(verdict: Verdict, *, is_set_up: bool) -> str | None:
    if verdict.trouble:
        return _RULES_UNREADABLE
    if verdict.decision != "ask":
        return None
    wish = f"{'the set-up command' if is_set_up else 'the agent'} wants to connect to it"
    if verdict.rule is not None:
        return f"{wish}, and it comes under your rule to ask: {one_line(verdict.rule.pattern, 60)}"
    return f"{wish}, and it is not among the sandbox's allowed hosts"


def _reason(ruling: Ruling, planning: bool, modes: Sequence[Mode]) -> str:
    part, rule = ruling.part, ruling.rule
    text = f"`{one_line(part.text, 60)}`"
    if rule is not None:
        pattern = one_line(rule.pattern, 60)
        if rule.effect == "deny":
            return f"{text} goes through a folder that may hold what your rule denies: {pattern}"
        return f"{text} comes under your rule to ask: {pattern}"
    reason = f"{text}: {one_line(part.why)}"
    mode = next((mode for mode in modes if is_within(part.risk, ALLOWED_UP_TO[mode])), None)
    if mode is None:
        return reason
    if planning:
        return f"{reason}, and the plan is not approved yet"
    return f"{reason}, which --approve {mode} would allow"
