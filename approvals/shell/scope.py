"""What the variables of a script hold at the point that the walk has reached."""

from collections.abc import Sequence
from typing import Self

from nucleic.approvals.shell.parsing.words import OWN_PROCESS, SOME_NUMBER, Value, Word


class Scope:
    """A script's known variables. One that is not in `values` may come from the environment."""

    def __init__(self) -> None:
        self.values: dict[str, Value] = {}
        # Each assignment's name and previous value. An empty list means that it was not set.
        self._changes: list[tuple[str, list[Value]]] = []

    @classmethod
    def of_arguments(cls, arguments: Sequence[Word]) -> Self:
        """Makes the scope for `sh -c SCRIPT ARGUMENTS`, where the first argument is `$0`."""
        scope = cls()
        for at, word in enumerate(arguments[:10]):
            if not word.known or word.listed:
                break  # The positions from here on are not certain.
            scope.values[str(at)] = (word,) if word.others else word.text
        if len(arguments) > 1 and "0" in scope.values and all(word.known for word in arguments):
            scope.values["@"] = tuple(arguments[1:])
        return scope

    def forget_arguments(self) -> None:
        for name in [name for name in self.values if name.isdigit()]:
            self.assign(name, None)

    def since(self, mark: int) -> set[str]:
        return {name for name, _ in self._changes[mark:]}

    def assign(self, name: str, value: Value) -> None:
        self._note(name)
        self.values[name] = value

    def mark(self) -> int:
        return len(self._changes)

    def widen(self, mark: int) -> None:
        """Generalises the values, since any assignment after `mark` may not have happened."""
        held: dict[str, list[list[Value]]] = {}
        for name, before in self._changes[mark:]:
            held.setdefault(name, []).append(before)
        for name, history in held.items():
            if name not in self.values:
                continue
            if all(history):
                value = either([self.values[name], *(before[0] for before in history)])
                if value != self.values[name]:
                    self.assign(name, value)
            else:
                self._note(name)
                del self.values[name]

    def _note(self, name: str) -> None:
        self._changes.append((name, [self.values[name]] if name in self.values else []))


def either(values: list[Value]) -> Value:
    """Returns one value that covers all of `values`."""
    if all(value == values[0] for value in values):
        return values[0]
    is_process = OWN_PROCESS in values  # The script's own pid and other numbers must stay distinct.
    if not is_process and all(isinstance(value, str) and value.isdigit() for value in values):
        return SOME_NUMBER
    lists = [value for value in values if isinstance(value, tuple)]
    if len(lists) == len(values):
        return tuple(dict.fromkeys(word for words in lists for word in words))
    return None
