"""A repository's settings: `.nucleic.toml` once it is trusted, under `[repos]` in config.toml."""

import hashlib
import os
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.text.decoding import decode_text
from nucleic.store.config.toml_files import parse_toml, read_bytes
from nucleic.store.config.user_config import RepoConfig, load_config
from nucleic.store.files import replace_file
from nucleic.store.home import Home

FILE_NAME = ".nucleic.toml"


@dataclass(frozen=True)
class RepoFile:
    path: Path
    text: str
    settings: RepoConfig
    digest: str  # Of this content in this checkout.


def read_repo_file(checkout: str) -> RepoFile | None:
    """`checkout` is the user's own. An agent can write to its worktree's copy."""
    path = Path(checkout, FILE_NAME)
    data = read_bytes(path)
    settings = parse_toml(path, data, RepoConfig)
    if settings == RepoConfig():
        return None
    text = decode_text(data)
    return RepoFile(path, text, settings, _digest(checkout, text))


def repo_file_of(checkout: str, text: str) -> RepoFile:
    """Returns the file that the checkout would have with this text."""
    path = Path(checkout, FILE_NAME)
    return RepoFile(
        path, text, parse_toml(path, text.encode(), RepoConfig), _digest(checkout, text)
    )


def create_repo_file(checkout: str, text: str) -> RepoFile:
    """Writes a new file, or raises `FileExistsError`. Not even a dangling link is replaced."""
    new = repo_file_of(checkout, text)
    with new.path.open("xb", buffering=0) as file:
        try:
            file.write(text.encode())
        except OSError:
            new.path.unlink()
            raise
    return new


def sets_check(data: bytes) -> bool:
    """For a copy that is not trusted, so its command is not given. One that is unreadable may."""
    try:
        return bool(tomllib.loads(decode_text(data)).get("check"))
    except (ValueError, RecursionError):
        return True


def is_trusted(home: Home, file: RepoFile) -> bool:
    return (home.trusted / file.digest).exists()


def trust(home: Home, file: RepoFile) -> None:
    home.create()
    home.trusted.mkdir(0o700, exist_ok=True)
    replace_file(home.trusted / file.digest, os.fsencode(file.path) + b"\n", durable=True)


def settings_for(home: Home, checkout: str) -> RepoConfig:
    """Raises while the file is untrusted. The user's own table overrides it, key by key."""
    file = read_repo_file(checkout)
    if file is not None and not is_trusted(home, file):
        raise NucleicError(
            "untrusted_config",
            f"Nothing was changed, because {file.path} is new or has changed, "
            "and it can name commands to run.",
            Advice("read it and accept it with: ", NextCommand("trust", "--repo", checkout)),
            Exit.REFUSED,
        )
    settings = file.settings if file else RepoConfig()
    for table in _tables_for(home, checkout).values():
        settings = settings.model_copy(update=table.model_dump(exclude_unset=True))
    return settings


def has_settings(home: Home, checkout: str) -> bool:
    return Path(checkout, FILE_NAME).exists() or bool(_tables_for(home, checkout))


def follow_move(home: Home, old: str, new: str) -> bool:
    """Gives the checkout at `new` the trust and the `[repos]` table of `old`.

    Returns whether its `.nucleic.toml` is now trusted for that reason.
    """
    if keys := _tables_for(home, old):
        import tomlkit  # Late, because most commands only read settings.

        path = home.config_file.resolve()  # It may be a link into someone's dotfiles.
        document = tomlkit.parse(decode_text(path.read_bytes()))
        repos: Any = document["repos"]
        for key in keys:
            table = repos.pop(key)
            kept = repos.setdefault(new, table)
            kept.update({name: value for name, value in table.items() if name not in kept})
        replace_file(path, tomlkit.dumps(document).encode(), durable=True)
    file = read_repo_file(new)
    if file is None or not (home.trusted / _digest(old, file.text)).exists():
        return False
    trust(home, file)
    return True


def _tables_for(home: Home, checkout: str) -> dict[str, RepoConfig]:
    return {
        path: table
        for path, table in load_config(home).repos.items()
        if os.path.realpath(os.path.expanduser(path)) == os.path.realpath(checkout)
    }


def _digest(checkout: str, text: str) -> str:
    return hashlib.sha256(
        os.fsencode(os.path.realpath(checkout)) + b"\0" + text.encode()
    ).hexdigest()
