"""Notices an upgrade or an edit, so that a command server never runs outdated code."""

import os
import sys


class LoadedCode:
    def __init__(self) -> None:
        self._changed_at: dict[str, int | None] = {}
        self.note_new_modules()

    def note_new_modules(self) -> bool:
        """Returns whether there were any."""
        before = len(self._changed_at)
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__file__", None) if name.startswith("nucleic.") else None
            if file is not None and file not in self._changed_at:
                self._changed_at[file] = _changed_at(file)
        return len(self._changed_at) > before

    def has_changed(self) -> bool:
        return any(_changed_at(file) != known for file, known in self._changed_at.items())


def _changed_at(file: str) -> int | None:
    try:
        return os.stat(file).st_ctime_ns
    except OSError:
        return None
