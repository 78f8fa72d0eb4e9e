"""Says which of a worktree's files git could bring back, for the approval policy."""

import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from nucleic.core.errors import NucleicError
from nucleic.core.transcript.events import Place
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.removal.ignored_files import looks_like_a_cache

# A request waits for the answer. If git is slower than this, the request goes to a person.
_TIMEOUT_S = 1.0
_LINK_MODE = "120000"


@dataclass(frozen=True)
class GitBackups:
    git: Git  # Its working folder is a path with all links resolved.
    checkpoint: str | None = None  # A ref that holds files, besides HEAD.
    has_own_caches: bool = True

    @property
    def source(self) -> str:
        return "the last checkpoint" if self.checkpoint else "the last commit"

    def is_cache(self, path: str) -> bool:
        """Whether the path is a build cache or lies in one, and holds no repository."""
        if not self.has_own_caches:
            return False
        folder = path
        while len(folder) > len(self.git.cwd):
            if looks_like_a_cache(folder):
                return os.path.islink(path) or not _holds_a_repository(path)
            folder = os.path.dirname(folder)
        return False

    def unsaved(self, paths: Sequence[str]) -> list[str]:
        """Returns the paths whose current content git lacks.

        In a cache only committed files count.
        """
        try:
            trees = [self._tree(ref) for ref in ("HEAD", self.checkpoint) if ref]
            files = self._files(paths, trees[0])
            saved = {
                name: {tree[_composed(name)] for tree in trees if _composed(name) in tree}
                for name in files
            }
            intact = self._intact({name: blobs for name, blobs in saved.items() if blobs})
        except (NucleicError, OSError):
            return list(paths)
        return [path for name, path in files.items() if name not in intact]

    def listed(self) -> list[str] | None:
        """Lists all files that git does not ignore. Returns None if git gives no answer."""
        listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        try:
            names = self.git.run(*listing, timeout_s=_TIMEOUT_S).split("\0")[:-1]
        except NucleicError:
            return None
        return [os.path.join(self.git.cwd, name.rstrip("/")) for name in names]

    def _tree(self, ref: str) -> dict[str, tuple[str, str]]:
        """Returns the mode and the object of each file in a ref. A missing ref has no files."""
        finished = self.git.attempt("ls-tree", "-r", "-z", ref, timeout_s=_TIMEOUT_S)
        if finished.code is None:
            raise TimeoutError
        rows = (row.partition("\t") for row in os.fsdecode(finished.stdout).split("\0")[:-1])
        return {_composed(name): (facts[:6], facts.rpartition(" ")[2]) for facts, _, name in rows}

    def _files(self, paths: Sequence[str], head: dict[str, tuple[str, str]]) -> dict[str, str]:
        """Maps each file that needs a backup to the entry of `paths` that it falls under."""
        files, caches = {}, {}
        for path in paths:
            name = os.path.relpath(path, self.git.cwd)
            if os.path.isdir(path) and not os.path.islink(path):
                caches[_composed(name)] = path
            elif _composed(name) in head or not self.is_cache(path):
                files[name] = path
        for name in head if caches else ():
            folder = name
            while folder := folder.rpartition("/")[0]:
                if folder in caches and os.path.lexists(os.path.join(self.git.cwd, name)):
                    files[name] = caches[folder]
        return files

    def _intact(self, saved: dict[str, set[tuple[str, str]]]) -> set[str]:
        intact, regular = set(), []
        for name, blobs in saved.items():
            path = os.path.join(self.git.cwd, name)
            if os.path.islink(path):
                target = os.fsencode(os.readlink(path))
                if (_LINK_MODE, self._hash("--stdin", target)) in blobs:
                    intact.add(name)
            elif os.path.isfile(path):
                regular.append(name)
        if regular:
            # Git resolves these paths from the top of the repository, whatever its working folder.
            prefix = self.git.run("rev-parse", "--show-prefix", timeout_s=_TIMEOUT_S)
            lines = os.fsencode("".join(f"{_c_quoted(prefix + name)}\n" for name in regular))
            for name, found in zip(
                regular, self._hash("--stdin-paths", lines).split(), strict=True
            ):
                if any(blob == found for _, blob in saved[name]):
                    intact.add(name)
        return intact

    def _hash(self, option: str, stdin: bytes) -> str:
        """Hashes content without storing it."""
        return self.git.run("hash-object", option, stdin=stdin, timeout_s=_TIMEOUT_S)


def backups_of(session_id: str, place: Place, env: dict[str, str]) -> GitBackups:
    git = Git.at_root(os.path.realpath(place.worktree), env)
    if place.in_place:
        # These files are the user's own, and checkpoints do not outlast a purge of the session.
        return GitBackups(git, has_own_caches=False)
    return GitBackups(git, Refs(session_id).latest)


def _holds_a_repository(path: str) -> bool:
    return any(".git" in folders or ".git" in files for _, folders, files in os.walk(path))


def _c_quoted(name: str) -> str:
    """Quotes a name as git expects, so that it may hold a quote or a line break."""
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _composed(name: str) -> str:
    """Normalises a name as git does on macOS, where the file system may store it decomposed."""
    return unicodedata.normalize("NFC", name)
