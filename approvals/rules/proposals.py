"""Builds rules: from a request, for "always allow", and from a pattern that the user typed."""

import glob
import os
import re
import shlex
from dataclasses import replace

from pydantic import ValidationError

from nucleic.approvals.assessment import Part, PathContext
from nucleic.approvals.classify import assess
from nucleic.approvals.policy import Ruling, Verdict
from nucleic.approvals.rules.matching import Effect, Kind, Rule, command_words
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.risk import ALLOWED_UP_TO, RISKS, Risk, highest, is_within
from nucleic.core.text.display import one_line
from nucleic.core.transcript.calls import Action

_PARTS_TRIED_MAX = 10


class _NoRule(Exception):
    """No rule can safely allow the call. The message says why."""


def propose(tool: str, verdict: Verdict, path_context: PathContext) -> list[Rule]:
    """The rules that would let this call pass. Empty where no rule safely can."""
    if verdict.no_rule_because:
        return []
    try:
        asking = (ruling for ruling in verdict.rulings if ruling.decision != "allow")
        return list(dict.fromkeys(_rule_for(tool, ruling, path_context) for ruling in asking))
    except _NoRule:
        return []


def why_no_rule(tool: str, verdict: Verdict, path_context: PathContext) -> str | None:
    """Says why `propose` gives no rules, or returns None if it gives some."""
    if verdict.trouble:
        return "the rules cannot be read"
    asking = [ruling for ruling in verdict.rulings if ruling.decision != "allow"]
    # A worker waits for this, so of a long script only the likeliest parts are tried.
    asking.sort(key=lambda each: (bool(each.rule), RISKS.index(each.part.risk)), reverse=True)
    try:
        for ruling in asking[:_PARTS_TRIED_MAX]:
            _rule_for(tool, ruling, path_context)
    except _NoRule as reason:
        return str(reason)
    return None


def _rule_for(tool: str, ruling: Ruling, path_context: PathContext) -> Rule:
    part = ruling.part
    text = f"`{one_line(part.text, 60)}`"
    if ruling.rule:
        pattern = one_line(ruling.rule.pattern, 60)
        raise _NoRule(f"your rule for {pattern} comes before any rule that allows")
    if (wanted := _pattern_for(tool, part, path_context)) is None:
        raise _NoRule(f"what {text} does is only known when it runs")
    try:
        rule = make_rule("allow", *wanted, path_context, part.risk)
    except NucleicError as error:
        raise _NoRule(error.message.removesuffix(".")) from None
    if not rule.covers(tool, part, path_context):
        where = "may run outside the worktree" if part.elsewhere else "could reach other files"
        raise _NoRule(f"{text} {where}, where the same words could do more harm")
    return rule


def make_rule(
    effect: Effect, kind: Kind, pattern: str, path_context: PathContext, risk: Risk | None = None
) -> Rule:
    try:
        rule = Rule.model_validate({"effect": effect, kind: pattern})
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        fix = Advice(
            "give one command in quotes, such as: ",
            NextCommand("rules", "add", "allow", "npm test *"),
        )
        raise _refusal(pattern, cause, fix) from None
    # A rule outlasts today's files, so its risk must not depend on which are now backed up or
    # temporary.
    path_context = replace(path_context, backups=None, temporary=())
    if kind == "fetch":
        _check_host(effect, pattern)
    elif kind == "command":
        _check_command(effect, pattern, path_context)
    if effect != "allow":
        return rule
    return rule.model_copy(update={"risk": risk or _risk_of(kind, pattern, path_context)})


def _refusal(pattern: str, cause: str, fix: str) -> NucleicError:
    message = f"{one_line(pattern, 80)!r} cannot be a rule: {cause}."
    return NucleicError("bad_rule", message, fix, Exit.USAGE)


def _check_host(effect: Effect, pattern: str) -> None:
    host = re.sub(r"^[^/]*://|/.*", "", pattern.strip()).rpartition("@")[2]
    host = (host.partition(":")[0] if host.count(":") == 1 else host).rstrip(".")
    if host != pattern:
        example = shlex.quote(one_line(host, 80) or "example.com")
        fix = Advice(
            "give the host alone: ", NextCommand("rules", "add", effect, "--fetch", example)
        )
        raise _refusal(pattern, "a fetch rule matches a host, with no scheme, port or path", fix)


def _check_command(effect: Effect, pattern: str, path_context: PathContext) -> None:
    first, *rest = command_words(pattern)
    if re.match(r"\w+=", first) and set(rest) - {"*"}:
        cause = "an assignment is judged apart from the command that follows it"
        raise _refusal(pattern, cause, "give each of them a rule of its own")
    if effect == "allow" and "*" not in first:
        parts = assess("rule", Action(verb="shell", command=_sample(pattern)), path_context).parts
        is_named = any(part.words[:1] == (first,) for part in parts)
        if not is_named and any(alias[0] == first for part in parts for alias in part.aliases):
            cause = f"{one_line(first, 40)} is judged by the command that it runs"
            raise _refusal(pattern, cause, "give that command alone, such as 'npm test *'")


def _sample(pattern: str) -> str:
    return shlex.join(word.replace("*", "x") for word in command_words(pattern))


def _pattern_for(tool: str, part: Part, path_context: PathContext) -> tuple[Kind, str] | None:
    if part.kind == "tool":
        return "tool", glob.escape(tool)
    if part.kind == "unreadable" or part.risk == "unknown":
        return None
    # A riskier call gets a rule for that exact call only.
    is_tame = is_within(part.risk, ALLOWED_UP_TO["auto"])
    if part.kind == "command":
        is_wide = is_tame and part.stem is not None
        words = shlex.join(map(glob.escape, part.words[: part.stem] if is_wide else part.words))
        return "command", f"{words} *" if is_wide else words
    if part.kind == "fetch":
        return ("fetch", glob.escape(part.host)) if part.host else ("tool", glob.escape(tool))
    path = next(iter((*part.writes, *part.reads)), None)
    return None if path is None else (part.kind, _path_pattern(path, path_context, is_wide=is_tame))


def _path_pattern(path: str, path_context: PathContext, *, is_wide: bool) -> str:
    inside = os.path.relpath(path, os.path.realpath(path_context.worktree))
    if inside == os.pardir or inside.startswith(os.pardir + os.sep):
        return glob.escape(path)
    folder = os.path.dirname(inside)
    return f"./{glob.escape(folder)}/**" if is_wide and folder else f"./{glob.escape(inside)}"


def _risk_of(kind: Kind, pattern: str, path_context: PathContext) -> Risk:
    """Returns the risk of the plainest call that the pattern matches.

    Riskier calls that it matches still need approval.
    """
    if kind == "tool":
        return "unknown"
    if kind == "fetch":
        return "network"
    if kind == "command":
        sample = _sample(pattern)
        bare = shlex.join(filter(None, (word.replace("*", "") for word in command_words(pattern))))
        actions = [Action(verb="shell", command=command) for command in (sample, bare) if command]
    else:
        path = pattern.replace("*", "x")
        path = path_context.user_home + path[1:] if path.startswith("~/") else path
        actions = [Action(verb=kind, paths=(os.path.join(path_context.worktree, path),))]
    risks = [assess("rule", action, path_context).risk for action in actions]
    readable = [risk for risk in risks if risk != "unknown"]
    # `tee *` is meant to write, but a made-up argument must not raise a rule above what any mode
    # allows.
    if tame := [risk for risk in readable if is_within(risk, ALLOWED_UP_TO["auto"])]:
        return highest(*tame)
    return min(readable, key=RISKS.index) if readable else "execute"
