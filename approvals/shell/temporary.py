"""Tells a session's scratch files from everything else in the temporary folder.

That folder also holds sockets, other programs' state and sometimes whole checkouts. So a path
there counts as scratch only if it is missing, or is the user's and is newer than the session.
"""

import os
import re
import stat
from collections.abc import Iterator

from nucleic.approvals.assessment import PathContext
from nucleic.approvals.path_folding import folded
from nucleic.approvals.shell.bounds import Budget

# Other programs trust what they find under these names, so even creating one is not scratch work.
_RESERVED = re.compile(
    r"\..*|(nucleic|ssh|tmux|gpg|keyring|dbus|pulse|systemd|runtime|snap|claude|codex|vscode)-.*"
    r"|krb5cc.*|com\.apple\..*|.*\.sock(et)?"
)
# Agents reuse names such as /tmp/test.log, so an earlier session's log must not stop this one.
_LOG_SUFFIXES = (".log", ".out", ".err")


def holds(folder: str, path: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


class TemporaryFolders:
    def __init__(self, path_context: PathContext, budget: Budget) -> None:
        self._since, self._budget = path_context.started_at, budget
        checkout = path_context.git_dir and path_context.git_dir.removesuffix("/.git")
        private = (path_context.worktree, checkout, *path_context.protected)
        self._private = [folded(os.path.realpath(path)) for path in private if path]
        self._logs: set[str] = set()
        self._user_home = folded(os.path.realpath(path_context.user_home))
        # On macOS, resolving links turns /tmp into /private/tmp and /var into /private/var.
        roots = {os.path.realpath(path) for path in path_context.temporary if os.path.isabs(path)}
        self._roots = sorted(filter(self._is_shared, roots), key=len, reverse=True)

    def _is_shared(self, root: str) -> bool:
        """Whether a folder is really a shared temporary one, since TMPDIR can name any folder."""
        is_private = any(holds(path, folded(root)) for path in self._private)
        return not is_private and folded(root) not in ("/", self._user_home)

    def root_of(self, path: str) -> str | None:
        return next((root for root in self._roots if holds(root, path)), None)

    def reuse_log(self, path: str) -> None:
        """Notes that the call sends output to that resolved path, which may be an old log."""
        if os.path.dirname(path) in self._roots and path.endswith(_LOG_SUFFIXES):
            self._logs.add(path)

    def objection(self, root: str, path: str) -> str | None:
        """Why a resolved path under `root` is not scratch, or None if it is."""
        if path == root:
            return "is the whole temporary folder, which other programs share"
        names = path[len(root) + 1 :].split("/")
        top = folded(os.path.join(root, names[0]))
        if any(holds(top, each) for each in (*self._private, self._user_home)):
            return "reaches beyond the worktree"
        if _RESERVED.fullmatch(folded(names[0])):
            return "is in a part of the temporary folder that another program uses"
        is_log = path in self._logs and os.path.isfile(path)
        for each in self._involved(root, names):
            if objection := self._examine(each, may_be_old=is_log):
                return f"is in the temporary folder, but {objection}"
        return None

    def _involved(self, root: str, names: list[str]) -> Iterator[str]:
        """Yields the folders on the way to a path, the path itself, and everything under it."""
        path = root
        for name in names:
            path = os.path.join(path, name)
            yield path
            yield os.path.join(path, ".git")
        for parent, folders, files in os.walk(path):
            yield from (os.path.join(parent, name) for name in (*folders, *files))

    def _examine(self, path: str, *, may_be_old: bool) -> str | None:
        self._budget.spend()
        try:
            status = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            return "cannot be examined"
        if os.path.basename(path) == ".git":
            return "involves a repository"
        if status.st_uid != os.getuid():
            return "involves another user's file"
        kind = stat.S_IFMT(status.st_mode)
        is_plain = kind == stat.S_IFREG and status.st_nlink == 1
        if not is_plain and kind not in (stat.S_IFDIR, stat.S_IFLNK):
            return "involves a socket, a device or a hard link"
        # Python gives a file's time of birth on macOS, but not on Linux.
        if getattr(status, "st_birthtime", status.st_ctime) < self._since and not may_be_old:
            return "was there before this session"
        return None
