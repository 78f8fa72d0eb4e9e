"""Lists the repositories that a session can be started in without typing a path."""

import contextlib
import os
from pathlib import Path

from nucleic.core.errors import NucleicError
from nucleic.operations.caller import Caller
from nucleic.operations.repositories.trust import checkout_at
from nucleic.operations.results import Repository
from nucleic.store import known_repositories, placed
from nucleic.store.sessions import listing


def repositories(caller: Caller) -> list[Repository]:
    home = caller.home
    uses = [(each.repo or "", each.updated_at or "") for each in listing.current_sessions(home)]
    uses += [(r.session.repo or "", r.session.created_at or "") for r in placed.current(home)]
    uses += [*known_repositories.of_archived_sessions(home), *known_repositories.visits(home)]
    latest = dict(sorted(uses, key=lambda use: use[1]))
    return [
        Repository(path=path, name=os.path.basename(path) or path, last_used_at=used_at or None)
        for path, used_at in sorted(latest.items(), key=lambda use: use[1], reverse=True)
        if os.path.isdir(path) and not Path(path).is_relative_to(home.mirrors)
    ]


def note_visit(caller: Caller, folder: str | os.PathLike[str] | None) -> None:
    """Makes the repository around a folder known, if there is one."""
    with contextlib.suppress(NucleicError, OSError):
        known_repositories.note_visit(caller.home, checkout_at(caller, folder)[1])
