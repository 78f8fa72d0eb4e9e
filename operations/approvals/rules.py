"""Lists, changes and explains the approval rules."""

import contextlib
import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from nucleic.approvals.assessment import PathContext
from nucleic.approvals.classify import assess
from nucleic.approvals.policy import Policy, judge
from nucleic.approvals.rules import claude_import, rules_file
from nucleic.approvals.rules.matching import Effect, Kind, Rule
from nucleic.approvals.rules.proposals import make_rule
from nucleic.approvals.session_policy import protected_paths, repository_of, temporary_folders
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.risk import RISKS, Mode, Risk
from nucleic.core.session.commands import Reconsider
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript.calls import Action
from nucleic.operations import results
from nucleic.operations.caller import Caller
from nucleic.operations.sessions import lookup
from nucleic.operations.sessions.settings import check_choices
from nucleic.operations.sessions.steering import submit_to_worker
from nucleic.store.config.user_config import load_config
from nucleic.worktrees.git import Git
from nucleic.worktrees.snapshots.recoverable import GitBackups

Folder = str | os.PathLike[str] | None


@dataclass(frozen=True)
class _Here:
    """A folder that stands in for a session's worktree when rules are evaluated."""

    path_context: PathContext
    repo: str | None


def rules(caller: Caller, folder: Folder, *, everything: bool) -> list[results.Rule]:
    found = rules_file.read_rules(caller.home)
    if not everything:
        repo = _here(caller, folder).repo
        found = [rule for rule in found if rule.applies_to(repo, rule.session)]
    return [public(rule) for rule in found]


def add(
    caller: Caller,
    effect: Effect,
    kind: Kind,
    pattern: str,
    *,
    risk: Risk | None,
    folder: Folder,
    session: str | None,
    everywhere: bool,
) -> results.Rule:
    if (risk is not None and (effect != "allow" or risk not in RISKS)) or (session and everywhere):
        raise NucleicError(
            "bad_rule",
            "A rule has one scope, and only an allow rule has a risk.",
            Advice("see: ", NextCommand("rules", "add", "--help")),
            Exit.USAGE,
        )
    here = _here(caller, folder)
    rule = make_rule(effect, kind, well_formed(pattern), here.path_context, risk)
    if session is not None:
        rule = rule.model_copy(update={"session": lookup.folder_of(caller, session).id})
    elif not everywhere:
        rule = rule.model_copy(update={"repo": _required(here)})
    return save(caller, [rule])[0]


def remove(caller: Caller, ids: Sequence[str]) -> list[results.Rule]:
    removed = rules_file.remove_rules(caller.home, ids)
    _have_pending_reconsidered(caller)
    return [public(rule) for rule in removed]


def import_claude(caller: Caller, folder: Folder, *, dry_run: bool) -> results.RuleImport:
    here = _here(caller, folder)
    wanted, skipped = [], []
    for source in claude_import.sources(caller.env, here.repo):
        may_allow = source.may_allow and not (
            source.is_for_repo and _is_tracked(caller, source.path)
        )
        for effect, entry in claude_import.entries(source):
            try:
                rule = _imported(effect, well_formed(entry), source, here, may_allow)
                wanted.append(rule)
            except NucleicError as error:
                skipped.append({"entry": entry, "file": str(source.path), "why": error.message})
    wanted = list(dict.fromkeys(wanted))
    saved = save(caller, wanted) if wanted and not dry_run else [public(rule) for rule in wanted]
    return results.RuleImport(rules=saved, skipped=skipped)


def check(caller: Caller, command: str, folder: Folder, mode: Mode | None) -> results.RuleCheck:
    check_choices(mode, None)
    here, mode = _here(caller, folder), mode or load_config(caller.home).approve
    in_scope = [r for r in rules_file.read_rules(caller.home) if r.applies_to(here.repo, None)]
    assessment = assess(
        "shell", Action(verb="shell", command=well_formed(command)), here.path_context
    )
    verdict = judge("shell", assessment, here.path_context, Policy(mode, in_scope))
    parts = [
        {"text": r.part.text, "risk": r.part.risk, "why": r.part.why, "decision": r.decision}
        | _naming(r.rule)
        for r in verdict.rulings
    ]
    rule = _naming(verdict.rule)
    return results.RuleCheck(
        risk=assessment.risk, decision=verdict.decision, mode=mode, parts=parts, **rule
    )


def save(caller: Caller, wanted: Sequence[Rule]) -> list[results.Rule]:
    saved = rules_file.add_rules(caller.home, wanted)
    _have_pending_reconsidered(caller)
    return [public(rule) for rule in saved]


def public(rule: Rule) -> results.Rule:
    return results.Rule(
        id=rule.id or None,
        effect=rule.effect,
        kind=rule.kind,
        pattern=rule.pattern,
        risk=rule.risk if rule.effect == "allow" else None,
        scope="session" if rule.session else "repo" if rule.repo else "everywhere",
        repo=rule.repo,
        session=rule.session,
    )


def _have_pending_reconsidered(caller: Caller) -> None:
    """Asks waiting sessions to re-evaluate their pending requests.

    Workers also do so at each heartbeat. Asking only makes sure that it has happened before the
    command returns.
    """

    def ask_to_reconsider(session_id: str) -> None:
        with contextlib.suppress(NucleicError):
            submit_to_worker(caller, caller.home.session(session_id), Reconsider())

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(ask_to_reconsider, (s.id for s in lookup.sessions(caller, status="waiting"))))


def _imported(
    effect: Effect, entry: str, source: claude_import.Source, here: _Here, may_allow: bool
) -> Rule:
    translated = claude_import.translate(entry, source)
    if translated is None:
        raise NucleicError("bad_rule", "Nucleic has no rule of this form.", "")
    if effect == "allow" and not may_allow:
        raise NucleicError("bad_rule", "A file that a repository ships cannot grant approvals.", "")
    rule = make_rule(effect, *translated, here.path_context)
    return rule.model_copy(update={"repo": here.repo if source.is_for_repo else None})


def _is_tracked(caller: Caller, path: Path) -> bool:
    git = Git(str(path.parent), caller.env)
    return git.query("ls-files", "--error-unmatch", path.name) is not None


def _naming(rule: Rule | None) -> dict[str, str | None]:
    return {"rule": rule.pattern if rule else None, "rule_id": rule.id if rule else None}


def _here(caller: Caller, folder: Folder) -> _Here:
    cwd = os.path.realpath(os.path.expanduser(folder or "."))
    user_home = caller.env.get("HOME") or os.path.expanduser("~")
    path_context = PathContext(
        cwd,
        cwd,
        user_home,
        protected=protected_paths(caller.home),
        temporary=temporary_folders(caller.env),
        tmpdir=caller.env.get("TMPDIR"),
        started_at=time.time(),
    )
    git = Git(cwd, caller.env)
    git_dir = git.query("rev-parse", "--path-format=absolute", "--git-common-dir")
    if git_dir is None:
        return _Here(path_context, None)
    branch = git.query("symbolic-ref", "--quiet", "--short", "HEAD")
    path_context = replace(path_context, git_dir=git_dir, branch=branch, backups=GitBackups(git))
    return _Here(path_context, repository_of(git_dir))


def _required(here: _Here) -> str:
    if here.repo is None:
        raise NucleicError(
            "no_repository",
            f"A rule is saved for a repository, and {here.path_context.cwd} is not in one.",
            "cd to one, or add --everywhere",
        )
    return here.repo
