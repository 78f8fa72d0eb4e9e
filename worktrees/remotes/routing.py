"""Chooses the remote that a session's branch is pushed to, and the one for its pull request."""

import os
import re
import shutil
from dataclasses import dataclass

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.transcript.events import Place
from nucleic.processes import children
from nucleic.worktrees.git import QUERY_TIMEOUT_S, Git
from nucleic.worktrees.refusals import Refusal

_URL = re.compile(r"(?P<scheme>[\w+]+)://([^/]*@)?(?P<host>[^/:]+)(:\d*)?/(?P<path>.+)")
_SSH_SHORTHAND = re.compile(r"(?P<scheme>)([^/]*@)?(?P<host>[^/:]+):(?!//)(?P<path>.+)")


@dataclass(frozen=True)
class Repository:
    # This is None for a local folder, or if only the owner and the name were given.
    host: str | None
    owner: str
    name: str

    def is_same(self, other: "Repository") -> bool:
        return f"{self.owner}/{self.name}".lower() == f"{other.owner}/{other.name}".lower()

    def __str__(self) -> str:
        return "/".join(filter(None, (self.host, self.owner, self.name)))


@dataclass(frozen=True)
class Route:
    push_remote: str
    base_remote: str | None  # None if the pull request's repository is not one of the remotes.
    head: Repository | None
    base: Repository | None
    is_the_only_choice: bool = False  # If false, gh might choose another base unless it is told.

    @property
    def fork_owner(self) -> str | None:
        """The owner of the repository pushed to, if the pull request is opened on another one."""
        if self.head is None or (self.base is not None and self.base.is_same(self.head)):
            return None
        return self.head.owner


@dataclass(frozen=True)
class Branches:
    tips: dict[str, str]
    default: str | None


def route_for(git: Git, place: Place, target: str | None, named_repository: str | None) -> Route:
    """Chooses the remote to push to, and the repository to open the pull request on.

    If the user gave gh a repository, `named_repository` is that one, and it decides the base.
    """
    remotes = git.run("remote").split()
    push = _push_remote(git, place, remotes)
    head = _repository_of(git, push, for_push=True)
    known = {remote: _repository_of(git, remote) for remote in remotes}
    if named := named_repository or _default_of_gh(git, remotes):
        if named in remotes:
            return Route(push, named, head, known[named])
        base = _parsed(git, named) or _by_path(None, named)
        holders = (r for r, found in known.items() if found and base and found.is_same(base))
        return Route(push, next(holders, None), head, base)
    tracked = git.query("config", f"branch.{target}.remote") if target else None
    for remote in (tracked, "upstream", "origin" if tracked is None else None):
        if remote in remotes and remote != push and _host(known[remote]) == _host(head):
            return Route(push, remote, head, known[remote])
    return Route(push, push, head, known[push], is_the_only_choice=len(remotes) == 1)


def remote_for(git: Git, repository: Repository) -> str | None:
    """Returns the name of a remote that is this repository, if there is one."""
    for remote in git.run("remote").split():
        if (found := _repository_of(git, remote)) is not None and found.is_same(repository):
            return remote
    return None


def url_like(git: Git, remote: str, repository: Repository) -> str:
    """Returns a URL for another repository on a remote's server, which the same login reaches."""
    written = git.run("config", f"remote.{remote}.url")
    path = f"{repository.owner}/{repository.name}"
    return re.sub(r"[^/:]+/[^/]+?(\.git)?/*$", lambda end: path + (end[1] or ""), written, count=1)


def branches_of(git: Git, remote: str) -> Branches | None:
    """Asks the remote for its current branches. Returns None if it cannot be reached."""
    listed = git.query("ls-remote", "--symref", "--", remote, "HEAD", "refs/heads/*")
    if listed is None:
        return None
    tips = {name: tip for tip, name in re.findall(r"^(\w+)\trefs/heads/(.+)$", listed, re.M)}
    default = re.search(r"^ref: refs/heads/(.+)\tHEAD$", listed, re.M)
    return Branches(tips, default[1] if default and default[1] in tips else None)


def _push_remote(git: Git, place: Place, remotes: list[str]) -> str:
    """Chooses the remote as `git push` would, falling back on the target branch's settings."""
    keys = [f"branch.{place.branch}.pushRemote", "remote.pushDefault"]
    keys += [f"branch.{place.branch}.remote", f"branch.{place.target}.pushRemote"]
    tracked = git.query("config", f"branch.{place.target}.remote") if place.target else None
    # In a fork the target often tracks the original repository, which takes no pushes.
    is_original = tracked is not None and tracked in ("upstream", _default_of_gh(git, remotes))
    fallbacks = ("origin", tracked) if is_original else (tracked, "origin")
    for choice in (*(git.query("config", key) for key in keys), *fallbacks):
        if choice in remotes:
            return choice
    if len(remotes) == 1:
        return remotes[0]
    if remotes:
        raise Refusal(
            "no_remote",
            f"Nothing was pushed, because it could go to any of {', '.join(remotes)}.",
            "git config remote.pushDefault REMOTE",
        )
    raise Refusal(
        "no_remote",
        f"Nothing was pushed, because {place.repo} has no remote.",
        Advice(
            "add one with: git remote add origin URL; or land it here with: ", NextCommand("merge")
        ),
    )


def _default_of_gh(git: Git, remotes: list[str]) -> str | None:
    """Returns what `gh repo set-default` chose: a remote, or a repository as OWNER/NAME."""
    for remote in remotes:
        if resolved := git.query("config", f"remote.{remote}.gh-resolved"):
            return remote if resolved == "base" else resolved
    return None


def _repository_of(git: Git, remote: str, *, for_push: bool = False) -> Repository | None:
    """Works out a remote's repository from its URL.

    `insteadOf` may expand a shorthand or lead to a local mirror, so both the expanded and the
    written URL are tried.
    """
    expanded = git.query("remote", "get-url", *["--push"] * for_push, "--", remote) or ""
    written = git.query("config", f"remote.{remote}.pushurl") if for_push else None
    written = written or git.query("config", f"remote.{remote}.url") or ""
    return _parsed(git, expanded) or _parsed(git, written) or _by_path(None, written)


def _parsed(git: Git, url: str) -> Repository | None:
    if (found := _URL.fullmatch(url) or _SSH_SHORTHAND.fullmatch(url)) is None:
        return None
    is_ssh = found["scheme"] == "" or "ssh" in found["scheme"]
    return _by_path(
        _resolve_ssh_alias(git, found["host"]) if is_ssh else found["host"], found["path"]
    )


def _by_path(host: str | None, path: str) -> Repository | None:
    parts = path.strip("/").removesuffix(".git").split("/")
    return Repository(host, parts[-2], parts[-1]) if len(parts) > 1 else None


def _resolve_ssh_alias(git: Git, host: str) -> str:
    """Resolves an SSH host alias, which people with two accounts often use, to the real host."""
    ssh = shutil.which("ssh", path=git.env.get("PATH", os.defpath))
    if ssh is not None:
        settings = children.run([ssh, "-G", "--", host], git.cwd, git.env, QUERY_TIMEOUT_S).stdout
        if real := re.search(r"^hostname (\S+)$", os.fsdecode(settings), re.M):
            host = real[1]
    return "github.com" if host == "ssh.github.com" else host


def _host(repository: Repository | None) -> str | None:
    return repository.host.lower() if repository and repository.host else None
