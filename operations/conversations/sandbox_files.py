"""Reads a sandbox's own home for an adapter. It follows no link, and never starts the agent."""

import os
from collections.abc import Iterator

from nucleic.adapters.history import Unreadable
from nucleic.store import untrusted_files
from nucleic.store.home import SessionFolder
from nucleic.workers.runtime.carried_conversation import CONVERSATION_BYTES_MAX, too_large


class SandboxFiles:
    """Does the I/O that `adapters.history.Files` describes."""

    def __init__(self, folder: SessionFolder) -> None:
        self._home = folder.sandbox / "home"
        self.env = {"HOME": str(self._home)}

    def files(self, folder: str) -> dict[str, float]:
        inside = os.path.relpath(folder, self._home)
        paths = untrusted_files.files_under(self._home, inside)
        return {os.path.relpath(path, inside).partition("/")[0]: 0.0 for path in paths}

    def lines(self, path: str) -> Iterator[bytes]:
        left = CONVERSATION_BYTES_MAX
        try:
            with untrusted_files.open_file(self._home, os.path.relpath(path, self._home)) as file:
                while line := file.readline(left + 1):
                    if (left := left - len(line)) < 0:
                        raise too_large()
                    yield line
        except OSError as error:
            raise Unreadable(f"the conversation's file cannot be read ({error.strerror})") from None
