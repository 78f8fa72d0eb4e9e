"""Who delegates, and which sessions are theirs. All of it is on disk, so a restart loses none."""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from nucleic.core import names
from nucleic.core.errors import NucleicError
from nucleic.core.risk import Mode
from nucleic.core.session.info import Session
from nucleic.store.home import Home, SessionFolder
from nucleic.store.sessions import lineage, listing


@dataclass(frozen=True)
class ClientSettings:
    """What the user lets their own MCP client start. None means that config.toml decides."""

    repo: str
    widest: Mode | None = None
    sandbox: bool | None = None


@dataclass(frozen=True)
class Delegator:
    """A session's agent, which has `parent`, or the user's own MCP client, which has `client`."""

    home: Home
    records: Path
    key: str
    parent: SessionFolder | None = None
    client: ClientSettings | None = None

    @classmethod
    def of_session(cls, home: Home, session_id: str) -> Self:
        parent = home.session(session_id)
        return cls(home, lineage.records_of(parent), session_id, parent=parent)

    @classmethod
    def of_client(cls, home: Home, git_dir: str, label: str, settings: ClientSettings) -> Self:
        key = digest(git_dir, label)
        return cls(home, home.root / "mcp-clients" / key, key, client=settings)

    def make_records(self) -> None:
        for folder in (self.home.root, self.records.parent, self.records):
            folder.mkdir(0o700, parents=True, exist_ok=True)

    def children(self) -> list[Session]:
        """Those that are not removed, the oldest first."""
        folders = map(self.home.session, lineage.recorded(self.records))
        found = (listing.session(self.home, each) for each in folders if each.path.exists())
        own = (each for each in found if self.parent is None or each.parent == self.parent.id)
        return sorted(
            (each for each in own if each.status != "archived"), key=lambda s: s.created_at or ""
        )

    def child(self, reference: str) -> Session:
        """Finds a child by its id, by its name, or by the name that `start` was given."""
        children = self.children()
        named = [each for each in children if reference in (each.id, each.name)]
        if found := (named[0] if named else self.started_as(reference, children)):
            return found
        raise NucleicError(
            "unknown_session",
            f"You have started no session with the name or id {reference!r}.",
            "see yours with the tool `list`",
        )

    def started_as(self, label: str, children: list[Session]) -> Session | None:
        ids = set(map(names.session_id, self.command_ids(label)))
        return next((each for each in children if each.id in ids), None)

    def command_ids(self, label: str) -> Iterator[str]:
        """A repeated call has the same id. The later ids are for a name that is used again."""
        count = len(lineage.recorded(self.records)) + _SPARE_IDS
        return (digest(self.key, label, str(number)) for number in range(count))


_SPARE_IDS = 4  # In case an id belongs to a session that has nothing to do with this delegator.


def digest(*parts: str | None) -> str:
    return hashlib.sha256(os.fsencode(json.dumps(parts))).hexdigest()[:20]
