"""Formats one log line, and hashes the private values in it."""

import contextlib
import hashlib
import itertools
import json
import os
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nucleic.core.text.display import cut

Level = Literal["INFO", "WARNING", "ERROR"]

TEXT_CHARS_MAX = 10_000
_ITEMS_MAX = 100
_KEY_BYTES = 32
_TOKEN = re.compile(r"[\w.:+-]{0,120}", re.ASCII)


@dataclass(frozen=True, slots=True)
class Private:
    """Marks a log value as the user's content, or as derived from it."""

    value: object


Field = str | float | Private | tuple[str, ...] | None


def render(
    level: Level,
    category: str,
    happening: str,
    fields: Mapping[str, Field],
    *,
    key: bytes,
    verbose: bool,
) -> str:
    """Formats a line as ASCII JSON, so that no value can start a line or control a terminal."""
    now = time.time()
    line: dict[str, object] = {
        "time": time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(now)) + f".{int(now % 1 * 1e3):03}Z",
        "level": level,
        "category": category,
        "happening": happening,
        "writer": os.getpid(),
    }
    private = {}
    for name, field in fields.items():
        if field is None:
            continue
        if _is_public(field):
            line.setdefault(name, field)
        else:
            value = field.value if isinstance(field, Private) else field
            private[name] = _bounded(value) if verbose else _hashed(value, key)
    return json.dumps(line | {"private": private} if private else line, separators=(",", ":"))


def is_token(text: str) -> bool:
    return _TOKEN.fullmatch(text) is not None


def hash_key(logs: Path) -> bytes:
    """Returns the home's key for hashing private values, and creates it at first use.

    If it cannot be stored, hashes match only within this process.
    """
    path, fresh = logs / "hash.key", os.urandom(_KEY_BYTES)
    draft = logs / f".key-{os.urandom(4).hex()}"
    with contextlib.suppress(OSError):
        if not path.exists():
            try:
                with open(draft, "xb", opener=open_privately) as file:
                    file.write(fresh)
                # With a link the first writer wins, and nobody reads half a key.
                os.link(draft, path)
            finally:
                draft.unlink(missing_ok=True)
    try:
        kept = path.read_bytes()
    except OSError:
        return fresh
    return kept if len(kept) == _KEY_BYTES else fresh


def open_privately(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)


def _is_public(field: object) -> bool:
    """Whether a value is safe to log. A path or a sentence never is, even if not marked private."""
    if isinstance(field, tuple):
        return all(map(_is_public, field))
    return is_token(field) if isinstance(field, str) else isinstance(field, int | float)


def _hashed(value: object, key: bytes) -> str:
    text = value if isinstance(value, str) else repr(value)
    data = text.encode(errors="backslashreplace")
    return "#" + hashlib.blake2b(data, key=key, digest_size=8).hexdigest()


def _bounded(value: object) -> object:
    """Shortens a value for the log.

    Long texts are cut one by one, so that a file's content does not crowd out its name.
    """
    shown = _shortened(value)
    if isinstance(shown, dict | list) and len(text := json.dumps(shown)) > 4 * TEXT_CHARS_MAX:
        return cut(text, 4 * TEXT_CHARS_MAX)
    return shown


def _shortened(value: object) -> object:
    if isinstance(value, Mapping):
        items = itertools.islice(value.items(), _ITEMS_MAX)
        return {_shortened(str(name)): _shortened(item) for name, item in items}
    if isinstance(value, list | tuple):
        return [_shortened(item) for item in value[:_ITEMS_MAX]]
    if value is None or isinstance(value, int | float):
        return value
    # Imported late, or the broker would load pydantic. Any process with a session has loaded it
    # already.
    from nucleic.core.transcript.sanitising import masked

    return cut(masked(str(value)[: 2 * TEXT_CHARS_MAX]), TEXT_CHARS_MAX)
