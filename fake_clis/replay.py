"""Plays the agent's side of a fixture, and insists on the recorded replies.

A recording has placeholders where ids and paths stood. One that the client sends first stands for
whatever the client sends there, and from then on for that value alone, in both directions.
"""

import json
import os
import re
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

PLACEHOLDER_ROOT = "/fixture"
PLACEHOLDER_ID = "00000000-0000-4000-8000-{:012d}"
WRONG_REPLY = 3

_ID = re.compile(r"00000000-0000-4000-8000-\d{12}")


class WrongReplyError(Exception):
    """The client sent something other than what was recorded."""


class Bindings:
    """What each placeholder stands for in this run."""

    def __init__(self, known: Mapping[str, str], ignored: Collection[str]) -> None:
        self._known = dict(known)
        self._ignored = ignored

    def fill(self, recorded: Any) -> Any:
        if isinstance(recorded, list):
            return [self.fill(item) for item in recorded]
        if isinstance(recorded, dict):
            return {self.fill(key): self.fill(item) for key, item in recorded.items()}
        if not isinstance(recorded, str):
            return recorded
        for placeholder in _ID.findall(recorded):
            self._known.setdefault(placeholder, placeholder)  # The agent chose this one.
        longest_first = sorted(self._known, key=len, reverse=True)
        pattern = "|".join(map(re.escape, longest_first))
        return re.sub(pattern, lambda found: self._known[found[0]], recorded)

    def match(self, recorded: Any, sent: Any) -> bool:
        if isinstance(recorded, dict) and isinstance(sent, dict):
            keys = {key for key in (*recorded, *sent) if key not in self._ignored}
            return all(
                key in recorded and key in sent and self.match(recorded[key], sent[key])
                for key in keys
            )
        if isinstance(recorded, list) and isinstance(sent, list):
            return len(recorded) == len(sent) and all(map(self.match, recorded, sent))
        if isinstance(recorded, str) and isinstance(sent, str):
            if self._is_unbound(recorded):
                self._known[recorded] = sent
            # A prompt that names a path can be sent as it was recorded.
            return sent == self.fill(recorded) or (sent == recorded and not _ID.search(sent))
        return type(recorded) is type(sent) and bool(recorded == sent)

    def _is_unbound(self, text: str) -> bool:
        if _ID.fullmatch(text):
            return text not in self._known
        return text.startswith(f"{PLACEHOLDER_ROOT}/") and not text.startswith(tuple(self._known))


def replay(folder: str, conversation: str | None = None, ignored: Collection[str] = ()) -> int:
    """Speaks on stdin and stdout, and returns the exit code.

    `conversation` is the id that the command line gave. Members named in `ignored` may differ.
    """
    lines = (Path(folder) / "native.ndjson").read_bytes().splitlines()
    header, *rows = map(json.loads, lines)
    launch = header["launch"]
    known = {launch["cwd"]: os.getcwd()}
    if conversation:
        known[launch["resume_id"] or launch["new_id"]] = conversation
    try:
        return _play(rows, Bindings(known, ignored))
    except WrongReplyError as error:
        print(f"wrong reply: {error}", file=sys.stderr)
        return WRONG_REPLY


def _play(rows: list[dict[str, Any]], bindings: Bindings) -> int:
    for row in rows:
        if "out" in row:
            sys.stdout.buffer.write(json.dumps(bindings.fill(row["out"])).encode() + b"\n")
            sys.stdout.buffer.flush()
        elif "in" in row:
            _expect(row["in"], bindings)
        elif "exit" in row:
            return int(row["exit"])
    if extra := sys.stdin.buffer.readline():
        raise WrongReplyError(f"expected nothing more, got {extra!r}")
    return 0


def _expect(recorded: Any, bindings: Bindings) -> None:
    line = sys.stdin.buffer.readline()
    try:
        sent = json.loads(line)
    except ValueError:
        sent = None
    if not bindings.match(recorded, sent):
        got = line.decode(errors="replace").strip() or "the end of input"
        raise WrongReplyError(f"expected {json.dumps(recorded)}, got {got}")
