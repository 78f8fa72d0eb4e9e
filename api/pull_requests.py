"""Pushes a session's work, and opens a pull request for it with `gh`."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import replace

from nucleic.api import merge_texts
from nucleic.api.context import Caller
from nucleic.api.holding import held, require_own_worktree, require_rest, worktree_git
from nucleic.api.merge_results import PullRequest
from nucleic.api.merging import check_message
from nucleic.core.errors import NucleicError
from nucleic.core.state import State
from nucleic.processes import children
from nucleic.store.home import SessionFolder
from nucleic.worktrees import exclusions, history, hooks, pushing, readiness
from nucleic.worktrees.committing import leftovers_committed
from nucleic.worktrees.git import Git, complaint, without_repository
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.refusals import Refusal
from nucleic.worktrees.snapshots import Work, snapshot

_GH_TIMEOUT_S = 120.0
_URL = re.compile(r"https?://\S+")


def pull_request(
    caller: Caller, folder: SessionFolder, gh_args: Sequence[str], message: str | None
) -> PullRequest:
    check_message(message)
    with held(caller, folder, "pr") as state:
        require_own_worktree(state, "pushed")
        require_rest(state, "pushed")
        git, place, name = worktree_git(caller, state), state.setup.place, state.setup.name
        remote, work = pushing.remote_for(git, place), _take_work(git, state, folder)
        if left_out := ", ".join(exclusions.described(work.left_out)):
            caller.notify(f"These are not pushed, and stay in its worktree: {left_out}.")
        asked = message or merge_texts.from_prompts(folder, name)
        try:
            hooked = hooks.with_users_hooks(git, place.repo)
            with leftovers_committed(hooked, work, asked) as head:
                pushing.push(hooked, Refs(state.id), remote, place.branch, head)
        except Refusal as refusal:
            text = f"{refusal.message}\n{refusal.output}".strip()
            raise Refusal(refusal.code, text, refusal.fix) from None
    tip = history.branch_tip(git, place.target)
    said = message or merge_texts.from_commits(git, work.head, place.base_commit, tip) or asked
    owner = pushing.fork_owner(git, place, remote)
    source = f"{owner}:{place.branch}" if owner else place.branch
    pushed = PullRequest(
        session=state.id,
        name=name,
        outcome="pushed",
        remote=remote,
        branch=place.branch,
        commit=head,
    )
    create = ["pr", "create", "--head", source, *(["--base", place.target] if place.target else [])]
    return _open(caller, place.repo, pushed, source, [*create, *_texts(said, gh_args), *gh_args])


def _take_work(git: Git, state: State, folder: SessionFolder) -> Work:
    place, refs = state.setup.place, Refs(state.id)
    readiness.require_no_operation(git)
    work = snapshot(git)
    start = history.starting_point(git, refs, place, work.commit)
    readiness.require_resolved(git, work, start)
    readiness.require_submodules_shared(git, place.repo, start, work.tree)
    readiness.require_ignored_left_out(git, folder.ignored, start, work, with_commits=True)
    is_first = git.query("rev-parse", "--verify", "--quiet", refs.pushed) is None
    if is_first and not readiness.changed_files(git, place.base_commit, work.tree):
        raise Refusal(
            "nothing_to_push",
            f"Nothing was pushed, because {state.setup.name} has changed no file.",
            f"nucleic show {state.setup.name}",
        )
    return work


def _texts(message: str, gh_args: Sequence[str]) -> list[str]:
    """With no terminal gh needs both a title and a body, unless it is to fill them in."""

    def given(*flags: str) -> bool:
        return any(word.startswith(("--fill", "-f", *flags)) for word in gh_args)

    title, _, body = message.partition("\n")
    texts = [] if given("--title", "-t") else ["--title", title]
    return texts + ([] if given("--body", "-b", "-F") else ["--body", body.strip()])


def _open(
    caller: Caller, repo: str, pushed: PullRequest, source: str, create: list[str]
) -> PullRequest:
    program = shutil.which("gh", path=caller.env.get("PATH", os.defpath))
    again = f"nucleic pr {shlex.quote(pushed.name)}"
    if program is None:
        fix = (
            f"gh is not on your PATH, so open the pull request for {pushed.branch} on the site of "
            f"{pushed.remote}; or install gh (https://cli.github.com) and run: {again}"
        )
        return replace(pushed, fix=fix)

    def gh(*args: str) -> children.Finished:
        env = without_repository(caller.env) | {"GH_PROMPT_DISABLED": "1"}
        try:
            return children.run([program, *args], repo, env, _GH_TIMEOUT_S)
        except OSError as error:
            return children.Finished(1, b"", f"{program}: {error.strerror}".encode())

    if url := _url_if_open(gh("pr", "view", source, "--json", "url,state")):
        return replace(pushed, outcome="updated", url=url)
    done = gh(*create)
    # The look above misses one in a repository that only the user's own arguments name.
    existed = done.code != 0 and b"already exists" in done.stderr
    if done.code != 0 and not existed:
        raise NucleicError(
            "gh_failed",
            f"{pushed.branch} was pushed to {pushed.remote}, but gh opened no pull request: "
            f"{complaint(done)}",
            f"deal with what gh reports, and run: {again}",
        )
    urls = _URL.findall((done.stderr if existed else done.stdout).decode(errors="replace"))
    return replace(
        pushed, outcome="updated" if existed else "opened", url=urls[-1] if urls else None
    )


def _url_if_open(viewed: children.Finished) -> str | None:
    try:
        found = json.loads(viewed.stdout)
        return str(found["url"]) if viewed.code == 0 and found["state"] == "OPEN" else None
    except (KeyError, TypeError, ValueError):
        return None
