"""Every host's sessions: their order, the filter, and which one is selected."""

import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

from nucleic.api import Session
from nucleic.cli.dashboard.model.hosts import HostSnapshot, Key
from nucleic.core.session.alerts import Reason
from nucleic.operations.sessions.lookup import most_urgent_first

_AGE_IN_SECONDS_S = 60  # A session's age is shown in seconds until it is this old.
_AGE_REDRAW_S = 20

_HALTED = ("failed", "limited", "interrupted")
_ENDINGS: dict[str, Reason] = {"idle": "finished", "failed": "failed", "limited": "limited"}


@dataclass(frozen=True)
class Entry:
    host: str
    session: Session
    depth: int = field(default=0, compare=False)  # How many of its ancestors are listed above it.

    @property
    def key(self) -> Key:
        return self.host, self.session.id


@dataclass(frozen=True)
class Group:
    host: str
    repo: str
    entries: list[Entry]


class SessionList:
    def __init__(self, hosts: Iterable[str]) -> None:
        self.snapshots = dict.fromkeys(hosts, HostSnapshot())
        self.filter = ""
        self.groups: list[Group] = []
        self.entries: list[Entry] = []
        self.selected: Entry | None = None
        self._awaited: Key | None = None
        self._visited: Entry | None = None  # A removed session, which no feed lists.
        self._being_read: Key | None = None
        self._newest_created_at = 0.0

    @property
    def has_several_hosts(self) -> bool:
        return len(self.snapshots) > 1

    @property
    def sessions(self) -> list[Session]:
        """All sessions, including those that the filter hides."""
        return [session for snapshot in self.snapshots.values() for session in snapshot.sessions]

    def update(self, host: str, snapshot: HostSnapshot) -> None:
        self.snapshots[host] = snapshot
        newest = max((session.created_at or "" for session in self.sessions), default="")
        self._newest_created_at = datetime.fromisoformat(newest).timestamp() if newest else 0.0
        self._arrange()

    def age_step_s(self) -> int:
        """How often the list must be redrawn to keep the sessions' ages current."""
        return 1 if time.time() - self._newest_created_at < _AGE_IN_SECONDS_S else _AGE_REDRAW_S

    def set_filter(self, words: str) -> None:
        self.filter = words.strip()
        self._arrange()

    def select(self, key: Key) -> bool:
        found = next((entry for entry in self.entries if entry.key == key), None)
        self.selected = found or self.selected
        return found is not None

    def find(self, host: str, session_id: str | None) -> Entry | None:
        """Finds a session, even if the filter hides it."""
        listed = self.snapshots[host].sessions
        return next((Entry(host, each) for each in listed if each.id == session_id), None)

    def select_when_listed(self, key: Key) -> None:
        self._awaited = None if self.select(key) else key

    def visit(self, entry: Entry) -> None:
        """Selects a session. A removed one is listed until `end_visit`, or until it is restored."""
        self._visited = entry if entry.session.status == "archived" else None
        self.set_filter("")
        self.select_when_listed(entry.key)

    def end_visit(self) -> None:
        self._visited = None
        self._arrange()

    def keep_in_place(self, key: Key) -> None:
        """Keeps a session among the unseen while it is selected, so that ↓ skips none of them."""
        self._being_read = key

    def move(self, steps: int) -> None:
        self._awaited = None
        self._select_at(self._index() + steps)

    def _index(self) -> int:
        return self.entries.index(self.selected) if self.selected else 0

    def _select_at(self, index: int) -> None:
        last = len(self.entries) - 1
        self.selected = self.entries[max(0, min(index, last))] if self.entries else None

    def _arrange(self) -> None:
        """Groups the sessions, keeping each snapshot's order and the selected session."""
        index, groups = self._index(), dict[tuple[str, str], Group]()
        for host in self.snapshots:
            for entry in (Entry(host, session) for session in self._in_order(host)):
                if self._matches(entry):
                    place = host, entry.session.repo or ""
                    groups.setdefault(place, Group(*place, [])).entries.append(entry)
        nested = (replace(group, entries=_nested(group.entries)) for group in groups.values())
        self.groups = sorted(nested, key=_group_order)
        self.entries = [entry for group in self.groups for entry in group.entries]
        if self._awaited and self.select(self._awaited):
            self._awaited = None
        elif not (self.selected and self.select(self.selected.key)):
            self._select_at(index)

    def _in_order(self, host: str) -> list[Session]:
        sessions = {session.id: session for session in self.snapshots[host].sessions}
        if self.selected is None or self.selected.key != self._being_read:
            self._being_read = None
        if self._visited and self._visited.host == host:
            if self._visited.session.id in sessions:
                self._visited = None
            else:
                sessions[self._visited.session.id] = self._visited.session
        read = self._being_read
        if read and read[0] == host and (s := sessions.get(read[1])) and s.status == "idle":
            as_unseen = sessions | {s.id: replace(s, needs=s.needs or "review")}
            return [sessions[each.id] for each in most_urgent_first(as_unseen.values())]
        return list(sessions.values())

    def _matches(self, entry: Entry) -> bool:
        s, host = entry.session, entry.host if self.has_several_hosts else None
        facts = (s.name, s.id, s.status, s.agent, s.group, os.path.basename(s.repo or ""), host)
        text = " ".join(
            filter(None, (*facts, s.host, s.needs, s.workflow_name, s.prompt))
        ).casefold()
        return all(word in text for word in self.filter.casefold().split())


def needs_person(session: Session) -> bool:
    """Whether it cannot go on, or land, without one. Unseen work is less urgent than that."""
    if session.needs is not None:
        return session.needs != "review"
    # A host with an older release does not say what a session needs.
    is_halted = session.status in _HALTED and not session.busy
    is_refused = session.merge_refusal is not None and session.status == "idle"
    return session.status == "waiting" or is_halted or is_refused or session.health != "ok"


def news(before: HostSnapshot, after: HostSnapshot) -> set[Reason]:
    """The new reasons to alert a person, named as in the setting `[notify] on`."""
    if not before.has_answered:
        return set()
    earlier = {session.id: session for session in before.sessions}
    reasons = {why for now in after.sessions if (why := _ending(earlier.get(now.id), now))}
    if {r.key for r in after.requests} - {r.key for r in before.requests}:
        reasons.add("waiting")
    return reasons


def _ending(before: Session | None, now: Session) -> Reason | None:
    if now.health != "ok":
        if before is not None and before.health != "ok":
            return None
        return "disk_full" if now.health == "disk_full" else "failed"
    if before is None or before.turns != now.turns:  # A turn can fit between two snapshots.
        return _ENDINGS.get(now.status)
    is_new = before.status != now.status and (before.status != "stopped" or now.status != "idle")
    return _ENDINGS.get(now.status) if is_new else None


def _nested(entries: list[Entry]) -> list[Entry]:
    """Puts children under their parent. A family stands where its most urgent member would."""
    by_id = {entry.session.id: entry for entry in entries}
    children: dict[str | None, dict[str, Entry]] = {}
    for entry in entries:
        member: Entry | None = entry
        while member:
            parent = by_id.get(member.session.parent or "") if member.session.is_child else None
            siblings = children.setdefault(parent.session.id if parent else None, {})
            is_placed = member.session.id in siblings
            siblings[member.session.id] = member
            member = None if is_placed else parent

    def below(parent: str | None, depth: int) -> Iterator[Entry]:
        for id, entry in children.get(parent, {}).items():
            yield replace(entry, depth=depth)
            yield from below(id, depth + 1)

    return list(below(None, 0))


def _group_order(group: Group) -> tuple[bool, bool, str, str, str]:
    sessions = [entry.session for entry in group.entries]
    waits = any(session.status == "waiting" for session in sessions)
    needs = any(map(needs_person, sessions))
    return not waits, not needs, os.path.basename(group.repo), group.host, group.repo
