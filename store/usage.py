"""What each session spent on each day. These small files hold no content, and outlast a purge."""

import contextlib
import functools
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import TypeVar

from nucleic.core.model import Model
from nucleic.core.session.spending import Budget, Spent
from nucleic.core.session.state import State
from nucleic.store.files import replace_file
from nucleic.store.home import SESSION_ID, Home, SessionFolder

M = TypeVar("M", bound=Model)


class Share(Spent):
    """One session's part of a day."""

    agent: str


def day_of(epoch_s: float) -> str:
    """In local time, because a budget should not turn over in the middle of the afternoon."""
    return date.fromtimestamp(epoch_s).isoformat()


def end_of(day: str) -> float:
    return datetime.combine(date.fromisoformat(day) + timedelta(days=1), time()).timestamp()


def save_share(folder: SessionFolder, state: State) -> None:
    """A total and not an increment, so the next writer makes up for one that was killed."""
    if state.day is not None:
        share = Share(agent=state.setup.agent.name, **state.spent_that_day.model_dump())
        with contextlib.suppress(OSError):  # A full disk pauses the session by itself.
            _save(folder.home_root / "usage" / state.day / f"{folder.id}.json", share)


def days(home: Home) -> list[str]:
    return sorted(path.name for path in home.usage.glob("????-??-??"))


def shares(home: Home, day: str) -> Iterator[tuple[str, Share]]:
    """Each with its session's id."""
    for path in (home.usage / day).glob("*.json"):
        if SESSION_ID.fullmatch(path.stem) and (share := _read(path, Share)) is not None:
            yield path.stem, share


def spent_on(home: Home, day: str, *, but_for: str | None = None) -> Spent:
    counted = (share for session, share in shares(home, day) if session != but_for)
    return functools.reduce(Spent.plus, counted, Spent())


def set_for(home: Home, day: str) -> Budget:
    """What `resume` has put in place of the configured budget, for that day alone."""
    return _read(_budget_file(home, day), Budget) or Budget()


def set_budget(home: Home, day: str, budget: Budget) -> None:
    _save(_budget_file(home, day), set_for(home, day).changed_by(budget), durable=True)


def _budget_file(home: Home, day: str) -> Path:
    return home.usage / day / "day-budget.json"


def _save(path: Path, content: Model, *, durable: bool = False) -> None:
    path.parent.parent.mkdir(0o700, exist_ok=True)
    path.parent.mkdir(0o700, exist_ok=True)
    replace_file(path, content.model_dump_json().encode(), durable=durable)


def _read(path: Path, shape: type[M]) -> M | None:
    try:
        return shape.model_validate_json(path.read_bytes())
    except (OSError, ValueError):
        return None


class DailyUsage:
    """What a worker needs to know of the other sessions' day."""

    def __init__(self, home: Home, session: str) -> None:
        self._home = home
        self._session = session

    def set_for(self, day: str) -> Budget:
        return set_for(self._home, day)

    def spent_by_others(self, day: str) -> Spent:
        return spent_on(self._home, day, but_for=self._session)
