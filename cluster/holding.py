"""The task of a session's job. It only keeps the allocation alive while the session works."""

import time

from nucleic.core.session.info import Session
from nucleic.store.home import Home
from nucleic.store.sessions import listing

REST_S = 2.0
ARRIVAL_S = 600.0
_POLL_S = 0.5


def is_at_work(session: Session) -> bool:
    return session.busy or session.status == "waiting"


def hold(home: Home, session_id: str) -> None:
    """Returns once the session has been at rest for a moment, or has failed to arrive."""
    folder = home.session(session_id)
    has_arrived, end = False, time.monotonic() + ARRIVAL_S
    while time.monotonic() < end:
        if folder.transcript.exists():
            if is_at_work(listing.session(home, folder)) or not has_arrived:
                end = time.monotonic() + REST_S
            has_arrived = True
        time.sleep(_POLL_S)
