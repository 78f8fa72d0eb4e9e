"""Collects the parts of one call."""

from collections.abc import Sequence
from dataclasses import replace

from nucleic.approvals.assessment import Part
from nucleic.approvals.shell.bounds import Budget
from nucleic.core.risk import is_within


class Parts:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._distinct: dict[tuple[object, ...], Part] = {}
        self.reported: list[Part] = []  # In order, and with repeats.

    @property
    def distinct(self) -> Sequence[Part]:
        return list(self._distinct.values())

    def report(self, part: Part) -> None:
        self.reported.append(part)
        self.merge(part)

    def merge(self, part: Part) -> None:
        """Adds a part. A command met again, in another folder or loop iteration, stays one part."""
        key = (part.kind, part.text, part.words)
        if old := self._distinct.get(key):
            self._budget.spend((len(old.reads) + len(old.writes) + len(old.aliases)) // 32)
            part = replace(
                old if is_within(part.risk, old.risk) else part,
                aliases=tuple(dict.fromkeys(old.aliases + part.aliases)),
                reads=tuple(dict.fromkeys(old.reads + part.reads)),
                writes=tuple(dict.fromkeys(old.writes + part.writes)),
                deletes=tuple(dict.fromkeys(old.deletes + part.deletes)),
                moves=tuple(dict.fromkeys(old.moves + part.moves)),
                elsewhere=old.elsewhere or part.elsewhere,
                climbing=tuple(dict.fromkeys(old.climbing + part.climbing)),
                hosts=tuple(dict.fromkeys(old.hosts + part.hosts)),
                links=tuple(dict.fromkeys(old.links + part.links)),
                read_trees=tuple(dict.fromkeys(old.read_trees + part.read_trees)),
                write_trees=tuple(dict.fromkeys(old.write_trees + part.write_trees)),
            )
        self._distinct[key] = part
