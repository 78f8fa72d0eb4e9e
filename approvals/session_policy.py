"""Applies the stored rules to one session's requests."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from nucleic.approvals.assessment import Assessment, Backups, Part, PathContext
from nucleic.approvals.classify import assess
from nucleic.approvals.network import judge_connection
from nucleic.approvals.policy import Policy, Verdict, judge
from nucleic.approvals.rules.matching import Rule
from nucleic.approvals.rules.proposals import why_no_rule
from nucleic.approvals.rules.rules_file import read_rules
from nucleic.core.errors import NucleicError
from nucleic.core.risk import MODES
from nucleic.core.session.state import State
from nucleic.core.transcript.events import Place, Request
from nucleic.store.home import Home
from nucleic.store.runtime import Runtime
from nucleic.store.sessions import lineage

# Takes a session's id, place and environment. It is passed in because this layer does not run git.
BackupsOf = Callable[[str, Place, dict[str, str]], Backups]


class SessionPolicy:
    def __init__(self, home: Home, backups_of: BackupsOf | None = None) -> None:
        self._home = home
        self._backups_of = backups_of
        self._read: tuple[object, list[Rule]] | None = None
        self._path_context: PathContext | None = None

    def version(self) -> object:
        """Returns a value that changes whenever the rules do."""
        try:
            status = self._home.rules_file.stat()
        except OSError as error:
            return error.errno
        return (status.st_ino, status.st_ctime_ns, status.st_size)

    def judge(self, state: State, request: Request) -> Verdict:
        if request.approval_kind not in ("tool", "network"):
            part = Part("tool", "read_only", request.tool, "only a person can answer it")
            return Verdict(Assessment("person", (part,)), ())
        path_context = self.path_context(state)
        verdict = self._judge_call(state, request, path_context)
        if verdict.decision != "ask" or verdict.no_rule_because:
            return verdict
        return replace(verdict, no_rule_because=why_no_rule(request.tool, verdict, path_context))

    def _judge_call(self, state: State, request: Request, path_context: PathContext) -> Verdict:
        try:
            rules = self._rules()
        except NucleicError as error:  # A deny rule may be among those that cannot be read.
            assessment = _verdict(state, request, [], path_context).assessment
            return Verdict(assessment, (), error.message)
        repo = repository_of(state.setup.place.git_dir)
        in_scope = [rule for rule in rules if rule.applies_to(repo, state.id)]
        widest = lineage.widest_mode(self._home.session(state.id), state)
        narrowed = replace(state, approve=min(state.approve, widest, key=MODES.index))
        return _verdict(narrowed, request, in_scope, path_context)

    def path_context(self, state: State) -> PathContext:
        if self._path_context is None or self._path_context.git_dir != state.setup.place.git_dir:
            place, env = state.setup.place, Runtime.of(self._home).load_environment(state.id) or {}
            git_env = env or dict(os.environ)
            subfolder = os.path.normpath(os.path.join(place.worktree, place.subfolder))
            self._path_context = PathContext(
                worktree=place.worktree,
                cwd=subfolder if os.path.isdir(subfolder) else place.worktree,
                user_home=env.get("HOME") or os.path.expanduser("~"),
                git_dir=place.git_dir,
                branch=place.branch,
                protected=protected_paths(self._home),
                backups=self._backups_of(state.id, place, git_env) if self._backups_of else None,
                temporary=temporary_folders(env),
                tmpdir=env.get("TMPDIR"),
                started_at=datetime.fromisoformat(state.created_at).timestamp(),
            )
        return self._path_context

    def _rules(self) -> list[Rule]:
        version = self.version()
        if self._read is None or self._read[0] != version:
            self._read = (version, read_rules(self._home))
        return self._read[1]


def _verdict(state: State, request: Request, rules: list[Rule], context: PathContext) -> Verdict:
    if request.approval_kind == "network":
        return judge_connection(request, rules, context)
    # Whatever a transcript says, the mode `all` never applies without a sandbox.
    mode = "auto" if state.approve == "all" and not state.setup.sandbox else state.approve
    assessment = assess(request.tool, request.action, context)
    only_reads = state.planning or state.setup.read_only
    return judge(request.tool, assessment, context, Policy(mode, rules, only_reads))


def protected_paths(home: Home) -> tuple[str, ...]:
    paths = (*home.roots, home.config_file, home.rules_file, home.root / "runtime")
    return tuple(map(os.path.realpath, paths))


def temporary_folders(env: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(filter(None, ("/tmp", "/var/tmp", env.get("TMPDIR"))))


def repository_of(git_dir: str) -> str:
    """Returns the path that a rule's `repo` holds: the main checkout, for any of its worktrees."""
    path = Path(git_dir).resolve()
    return str(path.parent if path.name == ".git" else path)
