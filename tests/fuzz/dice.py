"""Seeded changes to valid input, which keep enough of its structure to reach deep code."""

import json
import random
import re

ODD_NUMBERS = [0, 1, -1, 2, 255, 2**31, 2**53 - 1, 2**63, -(2**63) - 1, 10**30, 0.5, -1e308, 1e308]
ODD_TEXTS = ["", " ", "\n", "\0", "a\0b", "\ud83d", "\udcff", "é🙂", "\x1b[2J", "'", '"', "-x", "*"]
ODD_TEXTS += ["%s{0}", "0", "²", "x" * 300, "x" * 5000]
ODD_VALUES = [None, True, False, [], {}, [None], [[]], [{}], [[1]], {"": None}, float("inf")]
ODD_BYTES = [b"\0", b"\n", b"\r", b"\r\n", b" ", b"\xff", b"\xc3", b'"', b"\\", b"{", b"[" * 300]
_TOKEN = re.compile(rb"\w+|\W")


class Dice(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.shown = []

    def show(self, value):
        """Returns the value, and has it printed if the case fails."""
        self.shown.append(value)
        return value

    def few(self):
        """Usually one change, since a parser gives up at the first that it notices."""
        return range(self.choice([1, 1, 1, 2, 2, 3, 5]))

    def odd_value(self):
        return self.choice(self.choice([ODD_NUMBERS, ODD_TEXTS, ODD_VALUES]))

    def changed_list(self, items, change):
        """Changes a few items with `change`, and sometimes drops, repeats or moves one."""
        items = list(items)
        for _ in self.few():
            if not items:
                break
            at, elsewhere = self.randrange(len(items)), self.randrange(len(items))
            match self.choices(["change", "drop", "repeat", "move"], [6, 1, 1, 1])[0]:
                case "change":
                    items[at] = change(items[at])
                case "drop":
                    del items[at]
                case "repeat":
                    items.insert(elsewhere, items[at])
                case "move":
                    items.insert(elsewhere, items.pop(at))
        return items

    def changed_value(self, value, donors=()):
        """Drops or replaces one member, at any depth. It may get a member of one of `donors`."""
        place, old = self.choice(list(members(value)))
        match self.choices(["drop", "odd", "alike", "wrap", "borrow"], [2, 3, 3, 1, 3])[0]:
            case "drop" if place:
                return _replaced(value, place, _NOTHING)
            case "alike" if isinstance(old, str):
                new = self.choice(["", old]) + self.choice(ODD_TEXTS)
            case "alike" if type(old) in (int, float):
                new = self.choice(ODD_NUMBERS)
            case "wrap":
                new = self.choice([[old], {"text": old}])
            case "borrow":
                offered = list(members(self.choice([value, *donors])))
                namesakes = [each for each in offered if each[0][-1:] == place[-1:]]
                same_type = [each for each in offered if type(each[1]) is type(old)]
                new = self.choice(self.choice([namesakes, same_type]) or offered)[1]
            case _:
                new = self.odd_value()
        return _replaced(value, place, new)

    def changed_bytes(self, data, words=ODD_BYTES):
        """Inserts or substitutes one of `words`, or flips, drops, repeats or cuts off a stretch."""
        pieces = _TOKEN.findall(data)
        start = sum(map(len, pieces[: self.randint(0, len(pieces))]))
        start = self.randint(0, len(data)) if self.random() < 0.2 else start
        token = _TOKEN.match(data, start)
        end = token.end() if token else start
        end += self.randrange(20) if self.random() < 0.2 else 0
        before, inside, after = data[:start], data[start:end], data[end:]
        match self.choices(["add", "swap", "flip", "drop", "repeat", "cut"], [6, 3, 1, 2, 1, 1])[0]:
            case "add":
                inside = self.choice(words) + inside
            case "swap":
                inside = self.choice(words)
            case "flip" if inside:
                inside = bytes([inside[0] ^ 1 << self.randrange(8)]) + inside[1:]
            case "repeat":
                inside *= self.choice([2, 2, 50])
            case "cut":
                inside = after = b""
            case _:
                inside = b""
        return before + inside + after

    def changed_line(self, line, donors=()):
        """Changes a line of JSON, mostly by its members, and keeps its LF."""
        try:
            if self.random() < 0.85:
                return line_of(self.changed_value(json.loads(line), donors))
        except (ValueError, RecursionError):
            pass  # An earlier change has left no structure to keep.
        return self.changed_bytes(line[:-1]) + b"\n"

    def chunks(self, data):
        """Cuts the bytes at random places."""
        cuts = sorted(self.randint(0, len(data)) for _ in range(self.choice([1, 3, 20])))
        pieces = (data[a:b] for a, b in zip([0, *cuts], [*cuts, len(data)], strict=True))
        return [piece for piece in pieces if piece]


def line_of(value):
    return json.dumps(value).encode() + b"\n"


def members(value, place=()):
    """Yields the value and everything in it, each with the keys that lead to it."""
    yield place, value
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from members(value[key], (*place, key))


_NOTHING = object()


def _replaced(value, place, new):
    if not place:
        return new
    copy = value.copy()
    if (inner := _replaced(value[place[0]], place[1:], new)) is _NOTHING:
        del copy[place[0]]
    else:
        copy[place[0]] = inner
    return copy
