"""On a device: sends a repository's commits and settings to a host."""

import base64
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nucleic.core.errors import Exit, NucleicError
from nucleic.core.limits import INCLUDED_FILES_BYTES_MAX
from nucleic.core.text.jsonlines import well_formed
from nucleic.operations.caller import Caller
from nucleic.operations.progress import announced
from nucleic.operations.repositories.trust import checkout_at
from nucleic.operations.sessions.run_options import RunOptions
from nucleic.store.config.repo_config import settings_for
from nucleic.store.locks import exclusively
from nucleic.sync.pairing import keystore
from nucleic.sync.travel import origins
from nucleic.sync.travel.messages import TIPS_MAX, Checkout, Update, base_naming, is_hosts_own
from nucleic.sync.travel.origins import Origin
from nucleic.sync.travel.transfers import Peer
from nucleic.worktrees import bundles, history, repository
from nucleic.worktrees.git import Git
from nucleic.worktrees.setup import populate


@dataclass(frozen=True)
class Source:
    """What a session on another machine starts from."""

    origin: Origin
    commit: str
    branch: str | None  # If it starts from a branch, that is sent as it stands by then.
    subfolder: str
    sends_ignored: bool
    target: str | None = None  # Where the work lands. It is `branch`, if there is one.


@dataclass(frozen=True)
class Sent:
    repo: str  # This and `base` are the options with which the host starts a session from it.
    base: str
    commit: str


def source_for(
    caller: Caller, folder: str | os.PathLike[str] | None, base: str | None, *, sends_ignored: bool
) -> Source:
    """Checks the local repository, and says what will not travel."""
    checkout, repo = checkout_at(caller, folder)
    git = Git(checkout.root, caller.env)
    git.check_version()
    found = repository.resolve_base(git, base or settings_for(caller.home, repo).base)
    target = None if is_hosts_own(found.target or "") else found.target
    if repository.has_uncommitted_changes(git):
        caller.notify(
            f"Your uncommitted changes are left out: the session starts from {found.label}."
        )
    for warning in _what_stays(git, repo, found.commit, sends_ignored):
        caller.notify(warning)
    origin = origins.remember(caller, repo, checkout.git_dir)
    branch = target if history.branch_tip(git, target) == found.commit else None
    return Source(origin, found.commit, branch, checkout.subfolder, sends_ignored, target)


def _what_stays(git: Git, repo: str, commit: str, sends_ignored: bool) -> Iterator[str]:
    if git.query("cat-file", "-e", f"{commit}:.gitmodules") is not None:
        yield "Submodules are not sent. The host clones them from their own URLs, if it can."
    search = ("grep", "--no-color", "-hoE", "filter=(lfs|git-crypt)", commit)
    used = git.query(*search, "--", ":(top,glob)**/.gitattributes") or ""
    if "filter=lfs" in used:
        yield "Git LFS files are not sent. The agent sees pointers, and no edit to one can land."
    if "filter=git-crypt" in used:
        yield "The files of git-crypt stay encrypted on the host, and no edit to one can land."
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


def send_source(peer: Peer, source: Source) -> Sent:
    origin, branch, target = source.origin, source.branch, source.target
    checkout = _checkout(peer.caller, origin, source.subfolder, source.sends_ignored)
    update = Update(mirror=origin.mirror, commit=source.commit, branch=branch, checkout=checkout)
    if branch is None and target is not None:
        send_branch(peer, origin, target)
        update = update.model_copy(update={"lands_on": target})
    folder, commit = _send(peer, origin, update)
    return Sent(folder, branch or (base_naming(commit, target) if target else commit), commit)


def send_branch(
    peer: Peer, origin: Origin, branch: str | None, *, with_settings: bool = False
) -> None:
    """Brings the host's copy of a branch up to date, if the branch is still there."""
    if branch is None or is_hosts_own(branch):
        return
    if tip := history.branch_tip(origin.git(peer.caller), branch):
        checkout = _checkout(peer.caller, origin, "", False) if with_settings else None
        _send(
            peer, origin, Update(mirror=origin.mirror, commit=tip, branch=branch, checkout=checkout)
        )


def _send(peer: Peer, origin: Origin, update: Update) -> tuple[str, str]:
    """Returns the folder on the host, and the commit that was sent."""
    home, git = peer.caller.home, origin.git(peer.caller)
    # One at a time, so that the history is sent once, and an older tip never follows a newer one.
    with (
        keystore.explained(home),
        exclusively(home.remote / "locks" / f"{origin.mirror.key}-{peer.name}"),
    ):
        commit = history.branch_tip(git, update.branch) or update.commit
        update = update.model_copy(update={"commit": commit})
        tips = peer.ask("mirror_tips", origin.mirror, list[str])[:TIPS_MAX]
        try:
            return _send_beyond(peer, git, update, tips), commit
        except NucleicError as error:
            if error.code != "bad_bundle" or not tips:
                raise
        # The host lacks ancestors of its tips if this was a shallow clone when they were sent.
        return _send_beyond(peer, git, update, []), commit


def _send_beyond(peer: Peer, git: Git, update: Update, tips: Sequence[str]) -> str:
    if update.commit not in tips:
        with peer.scratch_file() as bundle:
            with announced(peer.caller, f"Packing the code for {peer.name}."):
                has_bundle = bundles.create(git, bundle, update.commit, tips)
            if has_bundle:
                with peer.ended_on_failure(transfer := os.urandom(16).hex()):
                    peer.upload(transfer, bundle)
                cut_off = git.path_of("shallow")
                shallow = cut_off.read_text().split() if cut_off.exists() else []
                update = update.model_copy(update={"transfer": transfer, "shallow": shallow})
    with announced(peer.caller, f"{peer.name} is storing the code."):
        return peer.ask("update_mirror", update, str)


def _checkout(caller: Caller, origin: Origin, subfolder: str, sends_ignored: bool) -> Checkout:
    settings, git = settings_for(caller.home, origin.repo), Git(origin.repo, caller.env)
    # Unlike the settings, this also knows of a name that the environment gives.
    author = well_formed(git.query("var", "GIT_AUTHOR_IDENT") or "")
    name, _, email = author.partition(">")[0].partition(" <")
    files = _ignored_files(caller, git) if sends_ignored else {}
    with keystore.explained(caller.home):
        contents = {
            path: base64.b64encode(file.read_bytes()).decode() for path, file in files.items()
        }
    return Checkout(
        setup=settings.setup,
        teardown=settings.teardown,
        check=settings.check,
        user_name=name,
        user_email=email,
        subfolder=subfolder,
        ignored_files=contents,
        executable=[path for path, file in files.items() if os.access(file, os.X_OK)],
    )


def _ignored_files(caller: Caller, git: Git) -> dict[str, Path]:
    files = {}
    for path in populate.named_for_inclusion(git):
        if well_formed(path) != path or {"\n", "\r"} & set(path):
            caller.notify(f"{path!r} is not sent, because of the characters in its name.")
        else:
            files[path] = Path(git.cwd, path)
    if (size := sum(file.stat().st_size for file in files.values())) > INCLUDED_FILES_BYTES_MAX:
        raise NucleicError(
            "too_large",
            f"The files that {populate.INCLUDE_FILE} names hold {size:,} bytes, and "
            f"{INCLUDED_FILES_BYTES_MAX:,} can be sent.",
            "name fewer there, and have the setup command make the rest",
        )
    return files
