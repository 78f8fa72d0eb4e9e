"""Budgets that several sessions spend from: a workflow's, and that of a session with children.

Each has a folder, named by its owner's id, with one small file for each session that spends from
it. The owner's own file also holds the limit. The files hold no content, and outlast a purge.
"""

import contextlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from nucleic.core.session.spending import Budget, Excess, Spent, total_of
from nucleic.core.session.state import State
from nucleic.store.files import replace_file
from nucleic.store.home import SESSION_ID
from nucleic.store.sessions.review_files import FileVersion, version_of


class _Share(Spent):
    budget: Budget = Budget()
    is_of_workflow: bool = False


@dataclass(frozen=True)
class SharedBudgets:
    """Keep one for repeated reads, since it parses only the files that have changed."""

    home_root: Path
    _parsed: dict[str, tuple[FileVersion, _Share]] = field(default_factory=dict)

    def save_share(self, state: State) -> None:
        """Saves the session's total, so that the next save makes up for one that was lost."""
        share = _Share(budget=state.budget, **state.spent.model_dump())
        # If the disk is full, the write to the transcript pauses the session.
        with contextlib.suppress(OSError):
            for owner in state.budget_owners:
                self._save(owner, state.id, share, durable=False)

    def save_remote_share(self, owner: str, spender: str, spent: Spent) -> None:
        self._save(owner, spender, _Share(**spent.model_dump()), durable=False)

    def set_for_workflow(self, workflow: str, budget: Budget) -> None:
        self._save(workflow, workflow, _Share(budget=budget, is_of_workflow=True), durable=True)

    def spent_by_session(self, owner: str) -> dict[str, Spent]:
        try:
            names = os.listdir(self._folder(owner))
        except OSError:
            return {}
        return {name: self._read(owner, name) for name in names if SESSION_ID.fullmatch(name)}

    def total(self, owner: str) -> Spent:
        return total_of(self.spent_by_session(owner).values())

    def excess(self, owner: str, spender: State | None = None) -> Excess | None:
        """Returns how far the budget is passed, if it is. `spender` is newer than its own file."""
        is_own = spender is not None and spender.id == owner
        limit = _Share(budget=spender.budget) if spender and is_own else self._read(owner, owner)
        if not limit.budget:
            return None
        shares = self.spent_by_session(owner) | ({spender.id: spender.spent} if spender else {})
        spent = total_of(shares.values())
        excess = limit.budget.excess(spent, "session" if is_own else "shared")
        if excess is None or is_own:
            return excess
        return excess.model_copy(update={"owner": owner, "is_of_workflow": limit.is_of_workflow})

    def first_excess(self, state: State) -> Excess | None:
        return next(filter(None, (self.excess(each, state) for each in state.budget_owners)), None)

    def _folder(self, owner: str) -> Path:
        return self.home_root / "budgets" / os.path.basename(owner)

    def _read(self, owner: str, spender: str) -> _Share:
        path = f"{self.home_root}/budgets/{os.path.basename(owner)}/{spender}"
        version, known = version_of(path), self._parsed.get(path)
        if known is not None and known[0] == version:
            return known[1]
        try:
            share = _Share.model_validate_json(Path(path).read_bytes())
        except (OSError, ValueError):
            return _Share()
        self._parsed[path] = (version, share)
        return share

    def _save(self, owner: str, spender: str, share: _Share, *, durable: bool) -> None:
        folder = self._folder(owner)
        folder.parent.mkdir(0o700, exist_ok=True)
        folder.mkdir(0o700, exist_ok=True)
        replace_file(folder / spender, share.model_dump_json().encode(), durable=durable)
