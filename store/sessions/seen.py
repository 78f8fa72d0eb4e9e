"""How much of a session's work the user has looked at. A missing or broken file means none."""

from typing import NamedTuple

from nucleic.store.home import SEEN, SessionFolder
from nucleic.store.sessions import review_files


class Seen(NamedTuple):  # A dataclass would take longer to define, and `ls` loads this.
    seq: int  # The user has seen the session as it was at this event.
    snapshot: str | None  # The files that the last whole diff showed.


def read(folder: SessionFolder) -> Seen:
    fields = review_files.read_cache(folder.file(SEEN))
    seq, snapshot = fields.get("seq"), fields.get("snapshot")
    return Seen(seq if isinstance(seq, int) else 0, snapshot if isinstance(snapshot, str) else None)


def record(folder: SessionFolder, seq: int, snapshot: str | None) -> None:
    """Records a look. A late report of an earlier look never makes a finish unseen again."""
    with review_files.locked(folder, "seen"):
        before = read(folder)
        now = Seen(max(before.seq, seq), snapshot or before.snapshot)
        if now != before:
            review_files.replace_json(folder, folder.seen, now._asdict(), durable=False)
