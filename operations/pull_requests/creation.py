"""Pushes a session's work, and opens a pull request for it with `gh`."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.state import State
from nucleic.operations.caller import Caller
from nucleic.operations.merge import texts as merge_texts
from nucleic.operations.merge.queue import check_message
from nucleic.operations.merge.results import PullRequest
from nucleic.operations.pull_requests import updating, views, work_to_push
from nucleic.operations.pull_requests.bases import fetched_tip, missing_base
from nucleic.operations.pull_requests.gh import Gh
from nucleic.operations.pull_requests.gh_arguments import GhArguments
from nucleic.operations.session_lock import (
    held,
    require_not_busy,
    require_own_worktree,
    worktree_git,
)
from nucleic.store.home import SessionFolder
from nucleic.worktrees import history
from nucleic.worktrees.git import Git, complaint
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.remotes import push, routing
from nucleic.worktrees.setup import hooks

_URL = re.compile(r"https?://\S+")


def pull_request(
    caller: Caller,
    folder: SessionFolder,
    gh_args: Sequence[str],
    message: str | None,
    into: str | None = None,
) -> PullRequest:
    check_message(message)
    given = GhArguments(gh_args)
    into = _chosen_base(into, given)
    with held(caller, folder, "pr") as state:
        require_own_worktree(state, "pushed")
        require_not_busy(state, "pushed")
        if (existing := state.setup.pull_request) is not None:
            return updating.update(caller, folder, state, existing, given, message, into)
        git, place, name = worktree_git(caller, state), state.setup.place, state.setup.name
        base, named_repository = into or place.target, given.value("repo")
        named_repository = named_repository or caller.env.get("GH_REPO")
        route = routing.route_for(git, place, base, named_repository)
        selector = _selector(route, place.branch, named_repository)
        if base is not None:
            _require_base(caller, git, state, route, base, selector)
        template = given.template_text(place.repo)
        closes = _closing_line(state.setup.issue, route)
        given = given.with_body_inline(place.repo) if closes else given
        work, asked = (
            work_to_push.take(caller, git, state, folder),
            merge_texts.from_prompts(folder, state.setup.name),
        )
        head = work.head
        if not given.is_on("dry-run"):
            caller.notify(f"{name}: pushing {place.branch} to {route.push_remote}.")
            hooked = hooks.with_users_hooks(git, place.repo)
            with work_to_push.committed(hooked, work, message or asked) as head:
                push.push(hooked, Refs(state.id), route.push_remote, place.branch, head)
    tips = history.branch_tip(git, base), fetched_tip(git, route.base_remote, base)
    if base != place.target and any(tips):
        _warn_of_other_commits(caller, git, state, base, [tip for tip in tips if tip])
    said = message or merge_texts.from_commits(git, work.head, place.base_commit, *tips) or asked
    pushed = PullRequest(
        session=state.id,
        name=name,
        outcome="would_open" if given.is_on("dry-run") else "pushed",
        remote=route.push_remote,
        branch=place.branch,
        commit=head,
        base_remote=route.base_remote,
        base=base,
    )
    source, *repository = selector
    create = ["pr", "create", "--head", source, *(["--base", base] if base else []), *repository]
    create += given.with_texts(said, template, closes)
    if closes and given.is_on("web") and given.value("template"):
        caller.notify(f"To close its issue, add this line to the form: {closes}")
    return _open(caller, place.repo, pushed, selector, create, given.is_on("web"))


def _chosen_base(into: str | None, given: GhArguments) -> str | None:
    base = given.value("base")
    if into is not None and (not into or "\0" in into):
        message, fix = "--into needs a branch's name.", "see them with: git branch --all"
    elif into and base and into != base:
        message, fix = f"--into names {into}, and --base names {base}.", "give only one of them"
    else:
        return into or base
    raise NucleicError("usage", message, fix, Exit.USAGE)


def _selector(route: routing.Route, branch: str, named_repository: str | None) -> list[str]:
    """Returns gh's arguments for finding the pull request: the branch, and maybe `--repo`."""
    source = f"{route.fork_owner}:{branch}" if route.fork_owner else branch
    if named_repository:
        return [source, "--repo", named_repository]
    if not route.is_the_only_choice and route.base is not None and route.base.host:
        return [source, "--repo", str(route.base)]
    return [source]


def _require_base(
    caller: Caller, git: Git, state: State, route: routing.Route, base: str, selector: list[str]
) -> None:
    """Refuses a missing base branch, unless the pull request is already open.

    GitHub retargets an open pull request when its base is merged, so it can still be updated.
    """
    if (refusal := missing_base(git, route, state.setup.name, base)) is None:
        return
    was_pushed = git.query("rev-parse", "--verify", "--quiet", Refs(state.id).pushed) is not None
    gh = Gh.find(state.setup.place.repo, caller.env)
    if not (was_pushed and gh and gh.url_if_open(selector)):
        raise refusal


def _closing_line(issue: str | None, route: routing.Route) -> str | None:
    if issue is None:
        return None
    repository, number = views.located(issue)
    is_here = route.base is None or route.base.host is None or route.base.is_same(repository)
    return f"Closes {'' if is_here else f'{repository.owner}/{repository.name}'}#{number}"


def _warn_of_other_commits(
    caller: Caller, git: Git, state: State, base: str | None, tips: list[str]
) -> None:
    start = state.setup.place.base_commit
    if all(history.base_apart(git, start, "HEAD", tip) for tip in tips):
        caller.notify(
            f"As last fetched, {base} lacks commits of {state.setup.place.base}, which "
            f"{state.setup.name} started from, so the pull request shows them too. To leave them "
            f"out, run in its worktree: git rebase --onto {tips[-1][:10]} {start[:10]}"
        )


def _open(
    caller: Caller,
    repo: str,
    pushed: PullRequest,
    selector: list[str],
    create: list[str],
    in_browser: bool,
) -> PullRequest:
    is_dry_run = pushed.outcome == "would_open"
    again = f"nucleic pr {shlex.quote(pushed.name)}"
    if (gh := Gh.find(repo, caller.env)) is None:
        fix = (
            f"gh is not on your PATH, so open the pull request for {pushed.branch} on the site of "
            f"{pushed.base_remote or pushed.remote}; or install gh (https://cli.github.com) and "
            f"run: {again}"
        )
        return replace(pushed, fix=fix)
    existing = replace(pushed, outcome="would_update" if is_dry_run else "updated")
    if url := gh.url_if_open(selector):
        return replace(existing, url=url)
    done = gh.run_with_browser(create) if in_browser else gh.run(create)
    if in_browser and not done.code:
        fix = "No pull request is open yet: submit the form that gh sent to the browser."
        return replace(pushed, fix=fix)
    if done.code != 0 and b"already exists" in done.stderr:  # The lookup above can miss one.
        return replace(existing, url=_last_url(done.stderr))
    if done.code != 0:
        state = f"{pushed.branch} was pushed to {pushed.remote}, but gh opened no pull request"
        raise NucleicError(
            "gh_failed",
            f"{'Nothing was pushed, and the dry run of gh failed' if is_dry_run else state}: "
            f"{complaint(done)}",
            "fix the problem that gh reports, and run the same command again",
        )
    if is_dry_run:
        return replace(pushed, preview=done.stdout.decode(errors="replace").strip())
    return replace(pushed, outcome="opened", url=_last_url(done.stdout))


def _last_url(output: bytes) -> str | None:
    urls: list[str] = _URL.findall(output.decode(errors="replace"))
    return urls[-1] if urls else None
