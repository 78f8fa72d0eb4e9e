"""Lays out a graph of tasks as `git log --graph` does: one row for each, and lines between them.

A lane runs down from a task to all that come after it. Lanes that lead to the same tasks are
joined, so that a wide fan of tasks takes only a few columns.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

NODE = "*"  # Stands where the task's own mark is drawn.

_JOINED_FROM = 3  # A join takes a row, which two lanes are not worth.
_ENDING, _BRANCHING = "╰┴╯", "├┼┤"  # At the left end of a line, in its middle and at its right end.

Lanes = list[frozenset[str]]  # For each column, the tasks that it has yet to reach.


@dataclass(frozen=True)
class GraphRow:
    lines: str
    task: str | None = None  # None for a row that has only lines.


def graph_rows(after: Mapping[str, Sequence[str]], lanes_max: int) -> list[GraphRow] | None:
    """`after` maps each task to those that it needs. None means that it takes too many lanes."""
    followers: dict[str, list[str]] = {name: [] for name in after}
    for name, needed in after.items():
        for each in needed:
            followers[each].append(name)
    lanes: Lanes = []
    rows: list[GraphRow] = []
    for name in _chains_together(after, followers):
        rows += _join(lanes, before=name)
        sources = [at for at, lane in enumerate(lanes) if name in lane]
        ending = [at for at in sources if len(lanes[at]) == 1]
        column = ending[0] if ending else _free_column(lanes)
        if len(lanes) > lanes_max:
            return None
        if ending and rows[-1].lines[2 * column :].startswith(NODE):
            rows.append(GraphRow(_drawn(lanes, {})))  # Otherwise no line would show between them.
        marks = {at: _ENDING if at in ending else _BRANCHING for at in sources}
        rows.append(GraphRow(_drawn(lanes, marks | {column: NODE * 3}), name))
        for at in sources:
            lanes[at] -= {name}
        lanes[column] = frozenset(followers[name])
    return rows


def _chains_together(
    after: Mapping[str, Sequence[str]], followers: Mapping[str, Collection[str]]
) -> list[str]:
    """Puts each task as soon after those that it needs as it can, which keeps lanes short."""
    missing = {name: len(needed) for name, needed in after.items()}
    ready, order = [name for name in reversed(list(after)) if not missing[name]], []
    while ready:
        order.append(name := ready.pop())
        for each in reversed(list(followers[name])):
            missing[each] -= 1
            ready += [each] * (not missing[each])
    return order


def _free_column(lanes: Lanes) -> int:
    if all(lanes):
        lanes.append(frozenset())
    return lanes.index(frozenset())


def _join(lanes: Lanes, *, before: str) -> list[GraphRow]:
    rows = []
    for targets in dict.fromkeys(lanes):
        same = [at for at, lane in enumerate(lanes) if lane == targets]
        if targets and before not in targets and len(same) >= _JOINED_FROM:
            kept, *others = same
            rows.append(
                GraphRow(_drawn(lanes, dict.fromkeys(others, _ENDING) | {kept: _BRANCHING}))
            )
            for at in others:
                lanes[at] = frozenset()
    return rows


def _drawn(lanes: Lanes, marks: Mapping[int, str]) -> str:
    """A level line links the marked columns. It passes behind any other lane."""
    first, last = min(marks, default=-1), max(marks, default=-1)
    cells = []
    for at, lane in enumerate(lanes):
        gap = "─" if first <= at < last else " "
        if at in marks:
            cells.append(marks[at][0 if at == first else 2 if at == last else 1] + gap)
        else:
            cells.append(("│" if lane else gap) + gap)
    return "".join(cells).rstrip()
