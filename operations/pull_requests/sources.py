"""Reads the issue or the pull request that a new session starts from."""

import os
import shlex
from dataclasses import dataclass

from nucleic.approvals.path_folding import folded
from nucleic.approvals.shell.paths import CONTROLS
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.session.admission import check_prompt
from nucleic.core.transcript.events import PullRequestSource, Scripts
from nucleic.operations.caller import Caller
from nucleic.operations.pull_requests import issue_prompts, views
from nucleic.operations.pull_requests.issue_prompts import Issue, Post
from nucleic.operations.pull_requests.views import Account, IssueView, PullRequestView
from nucleic.worktrees import history
from nucleic.worktrees.git import Git
from nucleic.worktrees.refusals import Refusal, named
from nucleic.worktrees.remotes import fetching, routing
from nucleic.worktrees.remotes.routing import Repository
from nucleic.worktrees.repository import Base

_OUTCOME = "No session was started"


@dataclass(frozen=True)
class IssueTask:
    url: str
    title: str  # The session's name is made from this.
    prompt: str


@dataclass(frozen=True)
class PullRequestStart:
    source: PullRequestSource
    base: Base
    # The fork that holds the branch, unless the user has shown trust in it by making it a remote.
    stranger: Repository | None = None


def issue_task(caller: Caller, git: Git, reference: str, instructions: str) -> IssueTask:
    found = views.view(git.cwd, caller.env, "issue", reference, IssueView, _OUTCOME)
    number = views.located(found.url)[1]
    if found.state != "OPEN":
        caller.notify(f"Issue #{number} is closed already.")
    shown = (each for each in found.comments or () if not each.is_minimized)
    comments = [_post(each.author, each.body) for each in shown]
    issue = Issue(found.url, number, found.title, _post(found.author, found.body), comments)
    prompt = issue_prompts.prompt_for(issue, instructions)
    check_prompt(prompt)
    return IssueTask(found.url, found.title, prompt)


def pull_request_start(caller: Caller, git: Git, reference: str) -> PullRequestStart:
    """Fetches the branch. The session gets no target, as its work goes back to the pull request."""
    found = views.view(git.cwd, caller.env, "pr", reference, PullRequestView, _OUTCOME)
    repository, number = views.located(found.url)
    if found.state != "OPEN":
        raise Refusal(
            "pull_request_closed",
            f"{_OUTCOME}, because the pull request {found.url} is {found.state.lower()}.",
            Advice("reopen it, or start afresh with: ", NextCommand("run", "PROMPT")),
        )
    fork = _fork_of(found, repository)
    own = routing.remote_for(git, fork) if fork else None
    base_remote = routing.remote_for(git, repository) or own or _by_number(git, reference)
    if base_remote is None:
        raise Refusal(
            "other_repository",
            f"{_OUTCOME}, because no remote of {git.cwd} is {repository}.",
            "go to a clone of that repository, or add it here with: git remote add NAME URL",
        )
    stranger = fork if own is None else None
    remote = routing.url_like(git, base_remote, stranger) if stranger else own or base_remote
    commit = fetching.fetch_branch(git, remote, found.head_ref_name)
    if stranger is not None:
        base_tip = fetching.fetch_branch(git, base_remote, found.base_ref_name)
        _require_no_new_hooks(git, base_tip, commit, _how_to_trust(stranger, remote))
        if not found.maintainer_can_modify:
            caller.notify(
                f"The author of #{number} does not allow edits by maintainers, so `nucleic pr` "
                f"can push only if you have access to {stranger}."
            )
    source = PullRequestSource(url=found.url, remote=remote, branch=found.head_ref_name)
    return PullRequestStart(source, Base(f"pull request #{number}", commit, None), stranger)


def permitted_scripts(caller: Caller, start: PullRequestStart, scripts: Scripts) -> Scripts:
    """Leaves out set-up and teardown for a stranger's files, whose code they would run unasked."""
    if start.stranger is None or scripts == Scripts():
        return scripts
    caller.notify(
        f"Set-up and teardown are left out, because they would run code from {start.stranger}. "
        f"For later sessions, {_how_to_trust(start.stranger, start.source.remote)}"
    )
    return Scripts()


def _post(author: Account | None, text: str | None) -> Post:
    return Post(author.login if author and author.login else "A deleted user", text or "")


def _fork_of(found: PullRequestView, repository: Repository) -> Repository | None:
    if not found.is_cross_repository:
        return None
    owner, head = found.head_repository_owner, found.head_repository
    if not (owner and owner.login and head and head.name):
        raise Refusal(
            "fork_deleted",
            f"{_OUTCOME}, because the fork behind {found.url} has been deleted.",
            f"get its commits with: gh pr checkout {found.url}",
        )
    return Repository(repository.host, owner.login, head.name)


def _by_number(git: Git, reference: str) -> str | None:
    """For a number, gh has gone by the remotes, which may use the repository's earlier name."""
    remotes = [] if "://" in reference else git.run("remote").split()
    return next((name for name in ("upstream", "origin", *remotes) if name in remotes), None)


def _require_no_new_hooks(git: Git, base_tip: str, commit: str, how_to_trust: str) -> None:
    """Refuses changes to the files from which agents and git take commands to run unasked."""
    start = next(iter(history.merge_bases(git, base_tip, commit)), base_tip)
    changed = git.run("diff-tree", "-r", "-z", "--name-only", start, commit).split("\0")
    if files := [p for p in changed if any(map(CONTROLS.fullmatch, folded(p).split(os.sep)))]:
        raise Refusal(
            "untrusted_pull_request",
            f"{_OUTCOME}, because this pull request from a fork changes {named(files)}, "
            "which can make an agent or git run commands without asking.",
            f"read the change with gh pr diff, and {how_to_trust}",
        )


def _how_to_trust(fork: Repository, url: str) -> str:
    command = shlex.join(["git", "remote", "add", fork.owner, url])
    return f"if you trust the fork, make it a remote: {command}"
