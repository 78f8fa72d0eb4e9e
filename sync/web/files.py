"""Reads the page's files, ready to send."""

import gzip
import hashlib
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

# The system's own table differs between machines, and a wrong type stops a script from running.
_TEXT_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".json": "application/json",
    ".map": "application/json",
    ".mjs": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
    ".txt": "text/plain; charset=utf-8",
    ".webmanifest": "application/manifest+json",
}
_TYPES = _TEXT_TYPES | {".ico": "image/x-icon", ".png": "image/png", ".webp": "image/webp"}
_PLAIN_NAME = re.compile(r"[\w-][\w.-]*(/[\w-][\w.-]*)*", re.ASCII)
_CACHED_FILES = 512


@dataclass(frozen=True)
class File:
    type: str
    body: bytes
    gzipped: bytes | None
    tag: str


def prepared(suffix: str, body: bytes) -> File:
    gzipped = gzip.compress(body, mtime=0) if suffix in _TEXT_TYPES else None
    return File(_TYPES[suffix], body, gzipped, f'W/"{hashlib.sha256(body).hexdigest()[:24]}"')


def find(folder: Path, name: str) -> File | None:
    """Returns a file of a known type inside the folder. No part of its name begins with a dot."""
    if not _PLAIN_NAME.fullmatch(name) or (suffix := Path(name).suffix) not in _TYPES:
        return None
    try:
        path = (folder / name).resolve()
        if not path.is_relative_to(folder.resolve()):
            return None
        return _read(path, suffix, path.stat().st_ctime_ns)
    except OSError:
        return None


@lru_cache(_CACHED_FILES)
def _read(path: Path, suffix: str, _changed_at: int) -> File:
    return prepared(suffix, path.read_bytes())
