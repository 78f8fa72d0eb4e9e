"""`rules.toml`: every rule, whatever its scope. People may edit it, and their comments are kept."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pydantic import Field, field_validator

from nucleic.approvals.rules.matching import Rule
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import NucleicError
from nucleic.core.text.decoding import decode_text
from nucleic.store.config.toml_files import Table, parse_toml, read_toml
from nucleic.store.files import replace_file
from nucleic.store.home import Home
from nucleic.store.locks import Lock

_LOCK_WAIT_S = 10.0


class RuleFile(Table):
    format: Literal[1] = 1
    rules: list[Rule] = Field(default_factory=list)

    @field_validator("format", mode="before")
    @classmethod
    def _refuse_newer(cls, format: object) -> object:
        if isinstance(format, int) and format > 1:
            raise ValueError("a newer version of Nucleic wrote this file, so upgrade Nucleic")
        return format


def read_rules(home: Home) -> list[Rule]:
    """Reads all rules. One that has no id gets one from its position in the file."""
    rules = read_toml(home.rules_file, RuleFile).rules
    return [
        rule if rule.id else rule.model_copy(update={"id": f"no{number}"})
        for number, rule in enumerate(rules, 1)
    ]


def add_rules(home: Home, wanted: Sequence[Rule]) -> list[Rule]:
    """Saves the rules, skipping duplicates, and returns them with their ids."""
    saved = []
    with _editing(home) as (rules, tables):
        known = {rule.model_copy(update={"id": ""}): rule for rule in rules}
        for rule in wanted:
            if rule not in known:
                # Random, because the id goes in the ledger, which must say nothing of content.
                known[rule] = rule.model_copy(update={"id": os.urandom(3).hex()})
                unused = {"risk"} if rule.effect != "allow" else set()
                tables.append(known[rule].model_dump(exclude_none=True, exclude=unused))
            saved.append(known[rule])
    return saved


def remove_rules(home: Home, ids: Sequence[str]) -> list[Rule]:
    with _editing(home) as (rules, tables):
        if unknown := set(ids) - {rule.id for rule in rules}:
            raise NucleicError(
                "unknown_rule",
                f"Nothing was removed, because no rule has the id {min(unknown)!r}.",
                Advice("list the ids with: ", NextCommand("rules", "ls", "--all")),
            )
        for index in reversed(range(len(rules))):
            if rules[index].id in ids:
                del tables[index]
    return [rule for rule in rules if rule.id in ids]


def move_rules(home: Home, old_repo: str, new_repo: str) -> int:
    """Moves a repository's rules to its new location, and returns how many there were."""
    if not any(_is_for(rule, old_repo) for rule in read_rules(home)):
        return 0
    with _editing(home) as (rules, tables):
        moved = [index for index, rule in enumerate(rules) if _is_for(rule, old_repo)]
        for index in moved:
            tables[index]["repo"] = new_repo
    return len(moved)


def _is_for(rule: Rule, repo: str) -> bool:
    return rule.repo is not None and rule.applies_to(repo, rule.session)


@contextlib.contextmanager
def _editing(home: Home) -> Iterator[tuple[list[Rule], Any]]:
    import tomlkit  # Imported late, since workers only read the rules.

    home.create()
    path = home.rules_file.resolve()  # It may be a link into someone's dotfiles.
    lock = Lock.acquire(home.root / "rules.lock", "editor", _LOCK_WAIT_S)
    if lock is None:
        raise NucleicError("rules_busy", "Another command is changing the rules.", "try again")
    with lock:
        rules = read_rules(home)
        try:
            text = decode_text(path.read_bytes()) if path.exists() else "format = 1\n"
            document = tomlkit.parse(text)
            yield rules, document.setdefault("rules", tomlkit.aot())
            data = tomlkit.dumps(document).encode()
            parse_toml(path, data, RuleFile)  # Never save what could not be read back.
            replace_file(path, data, durable=True)
        except OSError as error:
            raise NucleicError(
                "rules_unwritable",
                f"No rule was changed, because {path} cannot be written: {error.strerror}.",
                "free some space, or correct its permissions",
            ) from None
