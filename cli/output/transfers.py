"""Recognises the notices that say how far a transfer has got, since each replaces the last."""

import re

_PROGRESS = re.compile(r".+: ([\d,]+) of ([\d,]+) MB\.")


def is_progress(notice: str) -> bool:
    return _PROGRESS.fullmatch(notice) is not None


def is_complete(notice: str) -> bool:
    found = _PROGRESS.fullmatch(notice)
    return found is not None and found[1] == found[2]
