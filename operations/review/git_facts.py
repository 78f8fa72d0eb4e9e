"""Adds to a session what only git can tell: how far behind it is, and whether its verdict stands.

Both answers are cached, so git runs, and its modules load, only after something has changed.
"""

import contextlib
import os
from collections.abc import Mapping

from nucleic.core.errors import NucleicError
from nucleic.core.session import needs
from nucleic.core.session.info import LACKS_FILES, Session, changed
from nucleic.operations.caller import Caller
from nucleic.store.home import SessionFolder
from nucleic.store.sessions import behind


def with_git_facts(caller: Caller, session: Session, *, thorough: bool = False) -> Session:
    """With `thorough`, a verdict is compared with every file, however many there are."""
    if session.status == "archived" or session.health in ("damaged", *LACKS_FILES):
        return session
    folder = caller.home.session(session.id)
    env = caller.env or os.environ  # The gateway's feeds have no environment of their own.
    if (count := _behind(folder, session, env)) is not None:
        session = changed(session, behind=count)
    if (session.verdict or session.review) and not _verdict_stands(folder, session, env, thorough):
        return needs.without_verdict(session)
    return session


def _behind(folder: SessionFolder, session: Session, env: Mapping[str, str]) -> int | None:
    if (basis := behind.basis_of(session)) is None:
        return None
    with contextlib.suppress(LookupError):
        return behind.cached(folder, basis)
    from nucleic.worktrees.git import Git
    from nucleic.worktrees.review.behind import refreshed

    with contextlib.suppress(NucleicError, OSError):
        git = Git.at_root(session.worktree or "", env)
        if session.landed_commit is None:
            return refreshed(git, folder, session, ())
        from nucleic.store.transcript.loading import load

        return refreshed(git, folder, session, load(folder).state.landings)
    return None


def _verdict_stands(
    folder: SessionFolder, session: Session, env: Mapping[str, str], thorough: bool
) -> bool:
    from nucleic.store.sessions import checked_files

    known = checked_files.current(folder, session.worktree or "")
    judged_at = session.checked_at or session.reviewed_at
    if known and known.checked_at == judged_at and (known.is_complete or not thorough):
        return known.is_same
    from nucleic.operations.review import verdicts

    with contextlib.suppress(NucleicError, OSError):
        return verdicts.compare_files(folder, env)
    return False
