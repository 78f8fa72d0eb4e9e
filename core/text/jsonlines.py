"""Turns untrusted bytes into JSON values that can always be stored and sent again."""

import json
import math
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from nucleic.core.limits import KIB, LINE_BYTES_MAX, NESTING_MAX

TOO_DEEP = "[cut: nested too deeply]"
_OVERLONG_HEAD_BYTES = 4 * KIB


@dataclass(frozen=True)
class Overlong:
    """Stands for a line past the bound, of which only the start was kept."""

    head: bytes
    size: int


class Framer:
    """Splits a stream on LF alone, in time linear in its size and in bounded memory."""

    def __init__(self, line_bytes_max: int = LINE_BYTES_MAX) -> None:
        self._line_bytes_max = line_bytes_max
        self._parts: list[bytes] = []
        self._size = 0

    def feed(self, chunk: bytes) -> list[bytes | Overlong]:
        *whole, rest = chunk.split(b"\n")
        lines: list[bytes | Overlong] = []
        for line in whole:
            if self._size or len(line) > self._line_bytes_max:
                self._keep(line)
                lines.append(self._take())
            else:
                lines.append(line)
        self._keep(rest)
        return lines

    def _keep(self, part: bytes) -> None:
        was_within = self._size <= self._line_bytes_max
        self._size += len(part)
        if part and was_within:
            self._parts.append(part)
            if self._size > self._line_bytes_max:
                head_bytes = min(_OVERLONG_HEAD_BYTES, self._line_bytes_max)
                self._parts = [b"".join(self._parts)[:head_bytes]]

    def _take(self) -> bytes | Overlong:
        line, size = b"".join(self._parts), self._size
        self._parts, self._size = [], 0
        return line if size <= self._line_bytes_max else Overlong(line, size)


def parse(line: bytes) -> Any:
    """The line's value, with bad characters replaced. Raises ValueError if it is not JSON."""
    try:
        value = from_json(line, allow_inf_nan=False, cache_strings="keys")
    except ValueError:
        try:
            return _scrub(json.loads(line.decode(errors="replace")), NESTING_MAX)
        except RecursionError:
            raise ValueError("nested too deeply") from None
    # This is three times as quick as `count`, which looks at one byte at a time.
    openings = len(line) - len(line.replace(b"{", b"").replace(b"[", b""))
    return _scrub(value, NESTING_MAX) if openings > NESTING_MAX else value


def encode(value: Any) -> bytes:
    """One line of compact JSON, with its LF."""
    try:
        return json.dumps(value, separators=(",", ":"), allow_nan=False).encode() + b"\n"
    except ValueError:  # 1e999 parses, as infinity.
        return encode(_scrub(value, NESTING_MAX))


def well_formed(text: str) -> str:
    """The text with lone surrogates replaced, so that it can be encoded."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _scrub(value: Any, depth_left: int) -> Any:
    if isinstance(value, str):
        return well_formed(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if not isinstance(value, dict | list):
        return value
    if depth_left == 0:
        return TOO_DEEP
    if isinstance(value, list):
        return [_scrub(item, depth_left - 1) for item in value]
    return {well_formed(key): _scrub(item, depth_left - 1) for key, item in value.items()}
