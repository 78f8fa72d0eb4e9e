"""What each session spent on each day. These small files hold no content, and outlast a purge."""

import contextlib
import os
from datetime import date, datetime, time, timedelta
from pathlib import Path

from nucleic.core.model import Model
from nucleic.core.session.spending import Budget, Spent
from nucleic.core.session.state import State
from nucleic.store.files import replace_file
from nucleic.store.home import SESSION_ID, Home, SessionFolder


class Share(Spent):
    """What one session spent on one day."""

    agent: str
    estimated_agents: tuple[str, ...] = ()
    by_agent: dict[str, Spent] = {}  # noqa: RUF012 - pydantic copies defaults.

    def of_each_agent(self) -> dict[str, Spent]:
        """Version 0.1 stored no `by_agent`, as a session had only one agent."""
        return self.by_agent or {self.agent: self}


def day_of(epoch_s: float) -> str:
    """Returns the local date, so that a daily budget starts again at the user's midnight."""
    return date.fromtimestamp(epoch_s).isoformat()


def end_of(day: str) -> float:
    return datetime.combine(date.fromisoformat(day) + timedelta(days=1), time()).timestamp()


def save_share(folder: SessionFolder, state: State) -> None:
    """Save the day's total, so that the next save makes up for one that a crash prevented."""
    if state.day is not None:
        share = Share(
            agent=state.setup.agent.name,
            estimated_agents=state.estimated_agents,
            by_agent=state.spent_that_day_by_agent,
            **state.spent_that_day.model_dump(),
        )
        # If the disk is full, the write to the transcript pauses the session.
        with contextlib.suppress(OSError):
            _save(folder.home_root / "usage" / state.day / f"{folder.id}.json", share)


def days(home: Home) -> list[str]:
    return sorted(path.name for path in home.usage.glob("????-??-??"))


def share_files(home: Home, day: str) -> dict[str, str]:
    """The path of each session's file for that day, by the session's id."""
    folder = str(home.usage / day)
    try:
        ids = [name.removesuffix(".json") for name in os.listdir(folder) if name.endswith(".json")]
    except OSError:
        return {}
    return {id: f"{folder}/{id}.json" for id in ids if SESSION_ID.fullmatch(id)}


def parse_share(content: bytes) -> Share | None:
    try:
        return Share.model_validate_json(content)
    except ValueError:
        return None


def set_for(home: Home, day: str) -> Budget:
    """Returns the budget that `resume` set for that day in place of the configured one."""
    try:
        return Budget.model_validate_json(_budget_file(home, day).read_bytes())
    except (OSError, ValueError):
        return Budget()


def set_budget(home: Home, day: str, budget: Budget) -> None:
    _save(_budget_file(home, day), set_for(home, day).changed_by(budget), durable=True)


def _budget_file(home: Home, day: str) -> Path:
    return home.usage / day / "day-budget.json"


def _save(path: Path, content: Model, *, durable: bool = False) -> None:
    path.parent.parent.mkdir(0o700, exist_ok=True)
    path.parent.mkdir(0o700, exist_ok=True)
    replace_file(path, content.model_dump_json().encode(), durable=durable)
