"""Reads the files in which Codex keeps its threads, which it calls rollouts, without running Codex.

Each is `sessions/YEAR/MONTH/DAY/rollout-TIME-ID.jsonl`. That of a fork holds only the later rows,
and its first row says how much of which other file comes before them.
"""

import itertools
from collections.abc import Iterator
from functools import cached_property

from nucleic.adapters import fields
from nucleic.adapters.codex.sandbox import FOLDER, config_folder
from nucleic.adapters.history import Files, NativeTurn, Unreadable
from nucleic.core.model import Json
from nucleic.core.text import jsonlines

_DATE_LEVELS = 3
_ANCESTORS_MAX = 100


class Rollouts:
    def __init__(self, access: Files) -> None:
        self._access = access
        self._folder = config_folder(access.env)

    def turns(self, native_id: str, folder: str) -> list[NativeTurn]:
        turns, turn_id = list[NativeTurn](), None
        for line in itertools.chain(*reversed(self.files(native_id, folder).values())):
            event = _payload(line, "event_msg")
            if event.get("type") == "task_started":
                if turns:  # A turn that a kill cut off has no row for its end.
                    turns[-1].end = turn_id
                turn_id = fields.string(event["turn_id"])
                turns.append(NativeTurn())
            elif turns and event.get("type") in ("task_complete", "turn_aborted"):
                turns[-1].end = turn_id
            elif turns and (nonce := fields.mapping(event.get("item", event)).get("client_id")):
                turns[-1].nonces.append(nonce)
        return turns

    def files(self, native_id: str, folder: str) -> dict[str, Iterator[bytes]]:
        """The thread's own file comes first. The others end where it was forked from them."""
        found, wanted, size = {}, native_id, None
        for _ in range(_ANCESTORS_MAX):
            matches = [path for path in self._paths if wanted in path]
            if len(matches) != 1 or not matches[0].endswith(f"-{wanted}.jsonl"):
                raise Unreadable(f"it is not a plain file in {self._folder}/sessions")
            path = f"{self._folder}/{matches[0]}"
            found[f"{FOLDER}/{matches[0]}"] = self._lines(path, size)
            base = _payload(next(self._access.lines(path), b""), "session_meta").get("history_base")
            if base is None:
                return found
            wanted, size = fields.string(base["thread_id"]), int(base["end_byte_offset"])
        raise Unreadable(f"it has been forked more than {_ANCESTORS_MAX} times")

    @cached_property
    def _paths(self) -> list[str]:
        paths = ["sessions"]
        for _ in range(_DATE_LEVELS + 1):
            paths = [f"{p}/{n}" for p in paths for n in self._access.files(f"{self._folder}/{p}")]
        return paths

    def _lines(self, path: str, size: int | None) -> Iterator[bytes]:
        so_far = 0
        for line in self._access.lines(path):
            so_far += len(line)
            if size is not None and so_far > size:
                return
            yield line


def _payload(line: bytes, kind: str) -> Json:
    try:
        row = fields.mapping(jsonlines.parse(line))
    except ValueError:
        return {}
    return fields.mapping(row.get("payload")) if row.get("type") == kind else {}
