"""Shows a repository's `.nucleic.toml`, and records that the user accepts that content."""

import functools
import os
from pathlib import Path

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.operations.caller import Caller
from nucleic.operations.results import RepoSettings
from nucleic.store.config import repo_config
from nucleic.store.config.repo_config import RepoFile
from nucleic.worktrees.repository import Checkout, find_checkout, users_checkout


def repo_settings(caller: Caller, repo: str | os.PathLike[str] | None) -> RepoSettings | None:
    file = _file(caller, repo)
    return None if file is None else _described(caller, file)


def trust(caller: Caller, shown: RepoSettings) -> RepoSettings:
    file = _file(caller, Path(shown.path).parent)
    if file is None or file.digest != shown.digest:
        raise NucleicError(
            "untrusted_config",
            f"Nothing was trusted, because {shown.path} has changed since it was shown.",
            Advice(NextCommand("trust")),
            Exit.REFUSED,
        )
    return record(caller, file)


def record(caller: Caller, file: RepoFile) -> RepoSettings:
    """Trusts content that the user has accepted."""
    try:
        repo_config.trust(caller.home, file)
    except OSError as error:
        raise NucleicError(
            "home_unusable",
            f"Nothing was trusted: {caller.home.trusted} cannot be written: {error.strerror}.",
            "free some space, or correct its permissions",
        ) from None
    return _described(caller, file)


def checkout_at(caller: Caller, folder: str | os.PathLike[str] | None) -> tuple[Checkout, str]:
    """Returns the checkout that holds the folder, and the one whose settings apply there."""
    checkout = find_checkout(Path(folder or ".").expanduser().absolute(), caller.env)
    has_settings = functools.partial(repo_config.has_settings, caller.home)
    return checkout, users_checkout(
        checkout, caller.home.worktrees_of(checkout.root), caller.env, has_settings
    )


def _file(caller: Caller, repo: str | os.PathLike[str] | None) -> RepoFile | None:
    return repo_config.read_repo_file(checkout_at(caller, repo)[1])


def _described(caller: Caller, file: RepoFile) -> RepoSettings:
    return RepoSettings(
        path=str(file.path),
        digest=file.digest,
        trusted=repo_config.is_trusted(caller.home, file),
        **file.settings.model_dump(),
    )
