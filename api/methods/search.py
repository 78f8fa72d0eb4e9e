"""Searching all sessions."""

from __future__ import annotations

from datetime import date
from typing import TYPE_CHECKING

from nucleic.api.declaring import operation
from nucleic.api.methods.base import Base, Folder

if TYPE_CHECKING:
    from nucleic.operations.search.results import SearchHit


class SearchMethods(Base):
    @operation("view", "reads")
    def search(
        self,
        text: str,
        *,
        repo: Folder = None,
        since: str | date | None = None,
        agent: str | None = None,
        limit: int = 20,
    ) -> list[SearchHit]:
        """The prompts, replies and tool calls that hold all the words of `text`, best first.

        It covers archived sessions too, and needs no service. `since` is a day in local time.
        """
        from nucleic.operations.search import searching

        return searching.search(self._caller, text, repo, since, agent, limit)
