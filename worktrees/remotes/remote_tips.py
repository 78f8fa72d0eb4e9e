"""Finds the commits that a repository's remotes hold, also where git does not track them."""

from collections.abc import Iterator

from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs

_REMOTE_TIMEOUT_S = 20.0


def in_pull_request(refs: Refs) -> str:
    """Names the ref of what was pushed to an existing pull request, which GitHub keeps for good."""
    return f"{refs.root}/in-pull-request"


def untracked_tips(git: Git, refs: Refs, branch: str) -> list[str]:
    """Lists the remotes' branch tips that `refs/remotes` lacks.

    Some of these commits may be unknown in this repository.

    A single-branch, shallow or bare clone has no remote-tracking ref for a branch that was
    pushed, so such a remote is asked. If it does not answer, what was last known of it counts.
    """
    pushed = git.query("rev-parse", "--verify", "--quiet", refs.pushed)
    tips = (git.query("rev-parse", "--verify", "--quiet", in_pull_request(refs)) or "").split()
    for remote in git.run("remote").split():
        refspecs = (git.query("config", "--get-all", f"remote.{remote}.fetch") or "").split()
        if _tracks_every_branch(refspecs):
            continue
        asked = git.attempt("ls-remote", "--heads", "--", remote, timeout_s=_REMOTE_TIMEOUT_S)
        heads = dict(
            line.split()[::-1] for line in asked.stdout.decode(errors="replace").splitlines()
        )
        tips += heads.values() if asked.code == 0 else _fetched_elsewhere(git, refspecs)
        if pushed and (asked.code != 0 or f"refs/heads/{branch}" in heads):
            tips.append(pushed)  # Other people may have added commits on top of it since.
    return list(dict.fromkeys(tips))


def _tracks_every_branch(refspecs: list[str]) -> bool:
    is_whole = any(each.lstrip("+").startswith("refs/heads/*:refs/remotes/") for each in refspecs)
    return is_whole and not any(each.startswith("^") for each in refspecs)


def _fetched_elsewhere(git: Git, refspecs: list[str]) -> Iterator[str]:
    for refspec in refspecs:
        destination = refspec.partition(":")[2].removesuffix("/*")
        # A mirror fetches into the local branches, which prove nothing about the remote.
        if destination not in ("", "refs") and not destination.startswith("refs/heads"):
            yield from git.run("for-each-ref", "--format=%(objectname)", destination).split()
