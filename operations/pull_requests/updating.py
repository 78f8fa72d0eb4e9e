"""Pushes the work of a session from `run --pr` to the branch of that pull request."""

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.state import State
from nucleic.core.transcript.events import PullRequestSource
from nucleic.operations.caller import Caller
from nucleic.operations.merge import texts as merge_texts
from nucleic.operations.merge.results import PullRequest
from nucleic.operations.pull_requests import views, work_to_push
from nucleic.operations.pull_requests.gh_arguments import GhArguments
from nucleic.operations.session_lock import worktree_git
from nucleic.store.home import SessionFolder
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.refusals import Refusal
from nucleic.worktrees.remotes import push
from nucleic.worktrees.setup import hooks


def update(
    caller: Caller,
    folder: SessionFolder,
    state: State,
    source: PullRequestSource,
    given: GhArguments,
    message: str | None,
    into: str | None,
) -> PullRequest:
    """The caller holds the session."""
    name, place = state.setup.name, state.setup.place
    if into is not None or not given.has_only("dry-run"):
        raise NucleicError(
            "usage",
            f"Nothing was pushed, because {name} works on {source.url}, which is open already, "
            "so --into and the flags of gh pr create do not apply.",
            Advice(
                NextCommand("pr", name), f"; to change its base or text: gh pr edit {source.url}"
            ),
            Exit.USAGE,
        )
    found = views.view(place.repo, caller.env, "pr", source.url, views.View, "Nothing was pushed")
    if found.state != "OPEN":
        raise Refusal(
            "pull_request_closed",
            f"Nothing was pushed, because {source.url} has been {found.state.lower()}.",
            Advice(
                "reopen it; or land this session's own changes with: ",
                NextCommand("merge", name, "--into", "BRANCH"),
            ),
        )
    git, is_dry_run = worktree_git(caller, state), given.is_on("dry-run")
    work = work_to_push.take(caller, git, state, folder)
    head = work.head
    if not is_dry_run:
        caller.notify(f"{name}: pushing to {source.branch} on {source.remote}.")
        git = hooks.with_users_hooks(git, place.repo)
        text = message or merge_texts.from_prompts(folder, name)
        with work_to_push.committed(git, work, text) as head:
            push.push_to_pull_request(git, Refs(state.id), source.remote, source.branch, head)
    return PullRequest(
        session=state.id,
        name=name,
        outcome="would_update" if is_dry_run else "updated",
        remote=source.remote,
        branch=source.branch,
        commit=head,
        url=source.url,
    )
