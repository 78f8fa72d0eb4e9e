"""Takes this machine and this moment out of a recording."""

import re
from pathlib import Path

from nucleic.fake_clis.replay import PLACEHOLDER_ID, PLACEHOLDER_ROOT
from tests.support.real_agents import MODULES

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PREFIXED_ID = re.compile(r"\b([a-z]+)_[0-9a-f]{24,}")
_DATE = re.compile(r"\d{4}-\d\d-\d\dT\d\d[:-]\d\d[:-]\d\d(?:\.\d+)?")
_PORT = re.compile(r"127\.0\.0\.1:\d+")
# Numbers that differ in every run: durations, moments and process ids.
_MEASURED = re.compile(r"(?:_ms|Ms|_seconds|(?<!resets)(?:At|_at)|_time|^pid)$")


class Scrubber:
    """Gives each id a placeholder in order of first sight, so that equal ids stay equal."""

    def __init__(self, root: Path, own_ids: tuple[str, ...] = ()) -> None:
        self._paths = {
            str(root): PLACEHOLDER_ROOT,
            re.sub(r"[^A-Za-z0-9]", "-", str(root)): PLACEHOLDER_ROOT.replace("/", "-"),
            str(MODULES): f"{PLACEHOLDER_ROOT}/node_modules",
        }
        self._own_ids = [re.compile(pattern) for pattern in own_ids]
        self._numbers: dict[str, int] = {}

    def scrub(self, value):
        if isinstance(value, str):
            return self._text(value)
        if isinstance(value, list | tuple):
            return [self.scrub(item) for item in value]
        if isinstance(value, dict):
            return {self._text(key): self._member(key, item) for key, item in value.items()}
        return value

    def _member(self, key: str, value):
        return 0 if type(value) in (int, float) and _MEASURED.search(key) else self.scrub(value)

    def _text(self, text: str) -> str:
        for path, placeholder in self._paths.items():
            text = text.replace(path, placeholder)
        text = _UUID.sub(lambda found: PLACEHOLDER_ID.format(self._number(found)), text)
        text = _PREFIXED_ID.sub(lambda found: f"{found[1]}_{self._number(found)}", text)
        for pattern in self._own_ids:
            text = pattern.sub(lambda found: f"id{self._number(found)}", text)
        return _PORT.sub("127.0.0.1:1", _DATE.sub("2000-01-01T00:00:00", text))

    def _number(self, found: re.Match) -> int:
        return self._numbers.setdefault(found[0], len(self._numbers) + 1)
