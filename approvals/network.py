"""Applies the rules to a sandbox's connections. Only fetch rules count, and no mode does."""

from collections.abc import Sequence

from nucleic.approvals.assessment import Assessment, Part, PathContext
from nucleic.approvals.policy import Ruling, Verdict
from nucleic.approvals.rules.matching import Rule
from nucleic.core.destinations import Destination
from nucleic.core.transcript.events import Request

_TOOL = "network"


def request_for(destination: Destination) -> Request:
    return Request(
        approval_kind="network",
        tool=_TOOL,
        summary=destination.subject,
        input={"host": destination.host, "port": destination.port},
    )


def judge_connection(request: Request, rules: Sequence[Rule], path_context: PathContext) -> Verdict:
    destination = Destination(request.input["host"], request.input["port"])
    part = Part("fetch", "network", request.summary, "leaves the sandbox", host=destination.host)
    assessment = Assessment("url", (part,))
    fetch_rules = [rule for rule in rules if rule.kind == "fetch"]
    for effect in ("deny", "ask"):
        for rule in fetch_rules:
            if rule.effect == effect and rule.touches(_TOOL, part, path_context):
                return Verdict(assessment, (Ruling(part, rule.effect, rule),))
    if destination.is_loopback:
        why = (
            "a rule would open every port of this machine, but `hosts` under [sandbox] in "
            f'config.toml can name this one as "{destination.entry}"'
        )
        return Verdict(assessment, (Ruling(part, "ask"),), no_rule_because=why)
    for rule in fetch_rules:
        if rule.effect == "allow" and rule.covers(_TOOL, part, path_context):
            return Verdict(assessment, (Ruling(part, "allow", rule),))
    return Verdict(assessment, (Ruling(part, "ask"),))
