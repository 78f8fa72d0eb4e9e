"""Explains why a call needs a person's approval."""

from nucleic.approvals.policy import Ruling, Verdict
from nucleic.core.risk import ALLOWED_UP_TO, MODES, RISKS, is_within
from nucleic.core.text.display import one_line

_PARTS_MAX = 3


def why_asked(verdict: Verdict, *, planning: bool) -> str | None:
    """Lists the reasons, riskiest part first, in words that stay true if the mode changes."""
    if verdict.trouble:
        return "the rules cannot be read, so nothing is allowed unasked"
    asking = [ruling for ruling in verdict.rulings if ruling.decision == "ask"]
    if verdict.decision != "ask" or not asking:
        return None
    asking.sort(key=lambda ruling: RISKS.index(ruling.part.risk), reverse=True)
    reasons = list(dict.fromkeys(_reason(ruling, planning) for ruling in asking))
    more = [f"and {len(reasons) - _PARTS_MAX} more"] if len(reasons) > _PARTS_MAX else []
    return "; ".join(reasons[:_PARTS_MAX] + more)


def _reason(ruling: Ruling, planning: bool) -> str:
    part, rule = ruling.part, ruling.rule
    text = f"`{one_line(part.text, 60)}`"
    if rule is not None:
        pattern = one_line(rule.pattern, 60)
        if rule.effect == "deny":
            return f"{text} goes through a folder that may hold what your rule denies: {pattern}"
        return f"{text} comes under your rule to ask: {pattern}"
    reason = f"{text}: {one_line(part.why)}"
    mode = next((mode for mode in MODES if is_within(part.risk, ALLOWED_UP_TO[mode])), None)
    if mode is None:
        return reason
    if planning:
        return f"{reason}, and the plan is not approved yet"
    return f"{reason}, which --approve {mode} would allow"
