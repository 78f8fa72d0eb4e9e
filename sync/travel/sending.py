"""On a device: sends a repository's commits and settings to a host."""

import base64
import contextlib
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from nucleic.core import names
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.limits import INCLUDED_FILES_BYTES_MAX
from nucleic.core.text.jsonlines import well_formed
from nucleic.operations.caller import Caller
from nucleic.operations.repositories.trust import checkout_at
from nucleic.operations.sessions.run_options import RunOptions
from nucleic.store.config.repo_config import settings_for
from nucleic.store.home import Home
from nucleic.store.locks import exclusively
from nucleic.sync.pairing import keystore
from nucleic.sync.travel import origins
from nucleic.sync.travel.messages import Checkout, Update
from nucleic.sync.travel.origins import Origin
from nucleic.sync.travel.transfers import Peer
from nucleic.worktrees import bundles, history, repository
from nucleic.worktrees.git import Git
from nucleic.worktrees.setup import filters, populate


@dataclass(frozen=True)
class Source:
    """What a session on another machine starts from."""

    origin: Origin
    commit: str
    branch: str | None  # If it starts from a branch, that is sent as it stands by then.
    subfolder: str
    sends_ignored: bool


def source_for(
    caller: Caller, folder: str | os.PathLike[str] | None, base: str | None, *, sends_ignored: bool
) -> Source:
    """Checks the local repository, and says what will not travel."""
    checkout, repo = checkout_at(caller, folder)
    git = Git(checkout.root, caller.env)
    git.check_version()
    found = repository.resolve_base(git, base or settings_for(caller.home, repo).base)
    is_branch = found.target is not None and history.branch_tip(git, found.target) == found.commit
    # The host keeps its sessions' own branches under this prefix.
    is_branch = is_branch and not (found.target or "").casefold().startswith(
        f"{names.BRANCH_PREFIX}/"
    )
    if repository.has_uncommitted_changes(git):
        caller.notify(
            f"Your uncommitted changes are left out: the session starts from {found.label}."
        )
    for warning in _what_stays(git, repo, checkout.git_dir, found.commit, sends_ignored):
        caller.notify(warning)
    origin = origins.remember(caller, repo, checkout.git_dir)
    branch = found.target if is_branch else None
    return Source(origin, found.commit, branch, checkout.subfolder, sends_ignored)


def _what_stays(
    git: Git, repo: str, git_dir: str, commit: str, sends_ignored: bool
) -> Iterator[str]:
    if git.query("cat-file", "-e", f"{commit}:.gitmodules") is not None:
        yield "Submodules are not sent. The host clones them from their own URLs, if it can."
    if "filter=lfs" in (git.query("cat-file", "blob", f"{commit}:.gitattributes") or ""):
        yield "Git LFS files are not sent, so the agent sees only their pointers."
    if filters.uses_git_crypt(Path(git_dir)):
        yield "The files that git-crypt protects stay encrypted on the host."
    if not sends_ignored and os.path.isfile(os.path.join(repo, populate.INCLUDE_FILE)):
        yield f"The files that {populate.INCLUDE_FILE} names stay here. --send-ignored sends them."


def options_for_host(
    caller: Caller, options: RunOptions, folder: str | os.PathLike[str] | None
) -> RunOptions:
    """Refuses what needs the local repository, and reads the issue with this machine's login."""
    given = {
        "--no-worktree": not options.worktree,
        "--pr": options.pull_request is not None,
        "--land": options.land,
        "--after": bool(options.after),
    }
    if flag := next((flag for flag, is_given in given.items() if is_given), None):
        fix = "leave it out" + ", or use a workflow with cluster = true" * (
            flag in ("--land", "--after")
        )
        message = f"{flag} cannot be used for code that is sent to another machine."
        raise NucleicError("usage", message, fix, Exit.USAGE)
    options = replace(options, local_repo=None, send_ignored=False)
    if options.issue is None:
        return options
    from nucleic.operations.pull_requests.sources import issue_task

    git = Git(checkout_at(caller, folder)[0].root, caller.env)
    return replace(
        options, prompt=issue_task(caller, git, options.issue, options.prompt).prompt, issue=None
    )


def send_source(peer: Peer, source: Source) -> tuple[str, str]:
    """Returns the `repo` and the `base` with which the host starts a session from it."""
    checkout = _checkout(peer.caller, source.origin, source.subfolder, source.sends_ignored)
    folder = _send(peer, source.origin, source.branch, source.commit, checkout)
    return folder, source.branch or source.commit


def send_branch(peer: Peer, origin: Origin, branch: str | None) -> None:
    """Brings the host's copy of a branch up to date, if the branch is still there."""
    if branch and (tip := history.branch_tip(origin.git(peer.caller), branch)):
        _send(peer, origin, branch, tip, None)


def _send(
    peer: Peer, origin: Origin, branch: str | None, commit: str, checkout: Checkout | None
) -> str:
    home, git = peer.caller.home, origin.git(peer.caller)
    # One at a time, so that the history is sent once, and an older tip never follows a newer one.
    with (
        keystore.explained(home),
        exclusively(home.remote / "locks" / f"{origin.mirror.key}-{peer.name}"),
    ):
        commit = history.branch_tip(git, branch) or commit
        tips = peer.ask("mirror_tips", origin.mirror, list[str])
        transfer, shallow = None, []
        with scratch_file(home) as bundle:
            if commit not in tips and bundles.create(git, bundle, commit, tips):
                transfer = peer.upload(bundle)
                with contextlib.suppress(FileNotFoundError):
                    shallow = git.path_of("shallow").read_text().split()
        update = Update(
            mirror=origin.mirror,
            commit=commit,
            branch=branch,
            transfer=transfer,
            shallow=shallow,
            checkout=checkout,
        )
        return peer.ask("update_mirror", update, str)


@contextlib.contextmanager
def scratch_file(home: Home) -> Iterator[Path]:
    """It is in the home, because the temporary folder may be held in memory."""
    with tempfile.TemporaryDirectory(dir=keystore.folder(home, "transfers")) as folder:
        yield Path(folder, "bundle")


def _checkout(caller: Caller, origin: Origin, subfolder: str, sends_ignored: bool) -> Checkout:
    settings, git = settings_for(caller.home, origin.repo), Git(origin.repo, caller.env)
    name, email = (
        well_formed(git.query("config", key) or "") for key in ("user.name", "user.email")
    )
    return Checkout(
        setup=settings.setup,
        teardown=settings.teardown,
        check=settings.check,
        user_name=name,
        user_email=email,
        subfolder=subfolder,
        ignored_files=_ignored_files(git) if sends_ignored else {},
    )


def _ignored_files(git: Git) -> dict[str, str]:
    paths = populate.named_for_inclusion(git)
    if (
        size := sum(Path(git.cwd, path).stat().st_size for path in paths)
    ) > INCLUDED_FILES_BYTES_MAX:
        raise NucleicError(
            "too_large",
            f"The files that {populate.INCLUDE_FILE} names hold {size:,} bytes, and "
            f"{INCLUDED_FILES_BYTES_MAX:,} can be sent.",
            "name fewer there, and have the setup command make the rest",
        )
    return {path: base64.b64encode(Path(git.cwd, path).read_bytes()).decode() for path in paths}
