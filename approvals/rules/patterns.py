"""How a rule's pattern matches words and paths."""

import glob
import os
import re
import shlex
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

from nucleic.approvals.assessment import Part, PathContext
from nucleic.approvals.path_folding import folded
from nucleic.core.limits import CLASSIFY_STEPS_MAX


def words_match(
    pattern: str,
    words: Sequence[str],
    *,
    extends: bool = True,
    fits: Callable[[str, str], bool] = fnmatchcase,
) -> bool:
    """Whether the words match the pattern, where a lone `*` stands for any number of words.

    With `extends`, a `*` at the end of the last word also matches further words.
    """
    wanted = shlex.split(pattern)
    if extends and wanted[-1].endswith("*"):
        wanted.append("*")
    reached = {0}
    for each in wanted:
        if each == "*":
            reached = set(range(min(reached, default=len(words) + 1), len(words) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(words) and fits(words[at], each)}
    return len(words) in reached


def words_resemble(pattern: str, words: Sequence[str]) -> bool:
    """Matches loosely, for deny and ask rules.

    Any word but an option may be a path, so case and Unicode form are ignored.
    """

    def fits(word: str, wanted: str) -> bool:
        if fnmatchcase(word, wanted):
            return True
        option = re.match(r"(--[\w-]*|-\w*)?", wanted, re.ASCII)
        same_option = option is not None and word.startswith(option[0])
        return same_option and fnmatchcase(folded(word), folded(wanted))

    return words_match(pattern, words, fits=fits)


def words_allowed(pattern: str, part: Part, *, extends: bool) -> bool:
    """As `words_match`, but a wildcard within a word never stands for `..`."""

    def fits(word: str, wanted: str) -> bool:
        climbs = max(word.count(".."), word in part.climbing) > wanted.count("..")
        is_wild = re.search(r"[*?]", re.sub(r"\[[*?]\]", "", wanted))
        return fnmatchcase(word, wanted) and not (climbs and is_wild)

    return words_match(pattern, part.words, extends=extends, fits=fits)


_Left = set[tuple[str, ...]]  # Each way in which the rest of a path could still match.


class PathPattern:
    """A rule's path pattern.

    As in .gitignore, a bare name matches at any depth, and a folder covers what is in it.

    A `wide` pattern, for deny and ask rules, compares names as macOS does and follows the links
    that it names.
    """

    def __init__(self, pattern: str, path_context: PathContext, *, wide: bool = False) -> None:
        self._fold: Callable[[str], str] = folded if wide else str
        is_bare = "/" not in pattern.rstrip("/") and not pattern.startswith(("/", "~/"))
        if pattern.startswith("~/"):
            root, pattern = path_context.user_home, pattern[2:]
        else:
            root = "/" if pattern.startswith("/") else path_context.worktree
        names = [name for name in pattern.split("/") if name not in ("", ".")]
        floating = ["**", *names] if is_bare else names
        is_anywhere = wide and root == path_context.worktree and floating[:1] == ["**"]
        forms = [("/" if is_anywhere and not pattern.startswith("./") else root, floating)]
        if wide:
            plain = next((at for at, n in enumerate(names) if glob.escape(n) != n), len(names))
            forms.append((os.path.join(root, *names[:plain]), names[plain:]))
        self._start: _Left = {
            tuple(map(self._fold, (*_names(glob.escape(os.path.realpath(base))), *rest)))
            for base, rest in forms
        }

    def matches(self, path: str) -> bool:
        return _is_done(self._after(path))

    def is_under(self, folder: str) -> bool:
        """Whether the pattern matches anything now in the folder.

        True if there is too much to check.
        """
        pending, steps = [(folder, self._after(folder))], 0
        while pending:
            parent, left = pending.pop()
            for entry in _entries(parent) if left else ():
                steps += 1
                after = self._step(left, entry.name)
                if _is_done(after) or steps > CLASSIFY_STEPS_MAX:
                    return True
                if entry.name != ".git" and entry.is_dir(follow_symlinks=False):
                    pending.append((entry.path, after))
        return False

    def _after(self, path: str) -> _Left:
        left = self._start
        for name in _names(path):
            left = left if _is_done(left) else self._step(left, name)
        return left

    def _step(self, left: _Left, name: str) -> _Left:
        after: _Left = set()
        for globs in left:
            while globs[:1] == ("**",):
                after.add(globs)
                globs = globs[1:]
            if globs and fnmatchcase(self._fold(name), globs[0]):
                after.add(globs[1:])
        return after


def _is_done(left: _Left) -> bool:
    return any(set(globs) <= {"**"} for globs in left)


def _names(path: str) -> list[str]:
    return [name for name in path.split("/") if name]


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            return list(listing)
    except OSError:
        return []
