"""Decides a call from its parts, the mode and the rules. Its only I/O is looking up paths."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from nucleic.approvals.assessment import Assessment, Part, PathContext
from nucleic.approvals.rules.matching import Effect, Rule
from nucleic.core.risk import ALLOWED_UP_TO, Mode, is_within


@dataclass(frozen=True)
class Policy:
    mode: Mode
    rules: Sequence[Rule]  # The rules whose scope includes the session.
    planning: bool = False  # Until a plan is approved, only reading is allowed without asking.


@dataclass(frozen=True)
class Ruling:
    part: Part
    decision: Effect
    rule: Rule | None = None  # None: the mode decided.


@dataclass(frozen=True)
class Verdict:
    assessment: Assessment
    rulings: tuple[Ruling, ...]
    trouble: str | None = None  # Why the policy could not be applied.
    no_rule_because: str | None = None  # Why "always" could save no rule for it.

    @property
    def decision(self) -> Effect:
        """Deny if any part is denied, allow if every part is allowed, and otherwise ask."""
        decisions = {ruling.decision for ruling in self.rulings}
        return "deny" if "deny" in decisions else "allow" if decisions == {"allow"} else "ask"

    @property
    def rule(self) -> Rule | None:
        deciding = (r.rule for r in self.rulings if r.rule and r.decision == self.decision)
        return next(deciding, None)


def judge(tool: str, assessment: Assessment, path_context: PathContext, policy: Policy) -> Verdict:
    if policy.mode == "all" and (policy.planning or not is_confined(assessment)):
        policy = replace(policy, mode="auto")
    elif policy.mode == "all":
        policy = replace(policy, rules=[rule for rule in policy.rules if rule.effect == "deny"])
    return Verdict(
        assessment, tuple(_rule_on(tool, p, path_context, policy) for p in assessment.parts)
    )


def is_confined(assessment: Assessment) -> bool:
    """Whether a sandbox bounds what the call can do. An opaque tool may act outside it."""
    return assessment.classifier in ("shell", "paths", "url")


def _rule_on(tool: str, part: Part, path_context: PathContext, policy: Policy) -> Ruling:
    for effect in ("deny", "ask"):
        for rule in policy.rules:
            if rule.effect == effect and rule.touches(tool, part, path_context):
                return Ruling(part, rule.effect, rule)
    for rule in policy.rules:
        if rule.effect != "allow" and rule.lies_under(part, path_context):
            return Ruling(part, "ask", rule)
    if policy.planning:
        return Ruling(part, "allow" if part.risk == "read_only" else "ask")
    for rule in policy.rules:
        if rule.effect == "allow" and rule.covers(tool, part, path_context):
            return Ruling(part, "allow", rule)
    return Ruling(part, "allow" if is_within(part.risk, ALLOWED_UP_TO[policy.mode]) else "ask")
