"""Works out one batch of the feed of changes to sessions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from nucleic.core.session.info import Session


@dataclass(frozen=True, kw_only=True)
class SessionChanges:
    """How the list of sessions differs from the one that the earlier batches described."""

    sessions: list[Session]  # The sessions that are new or have changed, in their present state.
    gone: list[str]  # The ids of the sessions that have been archived or purged.

    def to_dict(self) -> dict[str, Any]:
        return {"sessions": [session.to_dict() for session in self.sessions], "gone": self.gone}


def changes_between(
    before: Mapping[str, Session] | None, after: Mapping[str, Session]
) -> SessionChanges | None:
    """Returns the changes, or None if there are none.

    Without `before` it returns the first batch, which may be empty.
    """
    if before is None:
        return SessionChanges(sessions=list(after.values()), gone=[])
    changed = [
        now for id, now in after.items() if now is not (old := before.get(id)) and now != old
    ]
    gone = sorted(before.keys() - after.keys())
    return SessionChanges(sessions=changed, gone=gone) if changed or gone else None


def apply_changes(before: Mapping[str, Session], changes: SessionChanges) -> dict[str, Session]:
    kept = {id: session for id, session in before.items() if id not in changes.gone}
    return kept | {session.id: session for session in changes.sessions}
