"""Predicts what a few commands print, since another command may take that as its arguments.

A list of files may hold more than the command would really print, but never less.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from nucleic.approvals.shell.listing import Entry, descend, words_for
from nucleic.approvals.shell.parsing.words import (
    NEW_NUMBER,
    SOME_NUMBER,
    Source,
    Value,
    Word,
    may_match,
)
from nucleic.approvals.shell.paths import Places
from nucleic.approvals.shell.programs import find_expressions
from nucleic.approvals.shell.temporary import holds
from nucleic.core.risk import is_within

# Each of these prints one word of letters and digits, or nothing.
_PRINTS_A_WORD = re.compile(
    r"nproc|whoami|id -u|uname( -[sm])?|getconf _NPROCESSORS_ONLN|sysctl -n hw\.\w*cpu"
    r"|wc -[lcw]|expr \d+( [-+*/%] \d+)+"
    r"|git (rev-parse( --short(=\d+)?)?|merge-base [\w/.~^@]+|rev-list --count) [\w/~^@][\w/.~^@-]*"
)
# Each of these prints some of the lines that it is given, and nothing else.
_PASSES_LINES = re.compile(
    r"cat|uniq|tac|sort( -[rnuVfz]+)*|(head|tail)( -z)?( -n ?\+?\d+| -\d+)?|tr \\n \\0"
)
_SIMPLE_REGEX = re.compile(r"\^?(?:[\w/.-]|\\\.|\((?:[\w/-]+\|)*[\w/-]+\))+\$?")
_HIDDEN = re.compile(r"(^|/)\.[^./]")
# A line of which only the start is known.
_NUMBERED_LINE = (Word(f"{SOME_NUMBER}:", None, known=False, single=False),)


@dataclass(frozen=True)
class _Command:
    words: Sequence[Word]  # Without the program's name.
    cwd: str
    places: Places
    stdin: Source

    @property
    def texts(self) -> list[str]:
        return [word.text for word in self.words]

    def parsed(
        self, plain: str, valued: str = ""
    ) -> tuple[list[tuple[str, str]], list[str]] | None:
        """Returns the options and operands, or None if an option is not among those given."""
        options: list[tuple[str, str]] = []
        operands: list[str] = []
        rest = iter(self.texts)
        for text in rest:
            name, equals, value = text.partition("=")
            if text == "--":
                operands += rest
            elif not text.startswith("-"):
                operands.append(text)
            elif name in valued.split():
                options.append((name, value if equals else next(rest, "")))
            elif re.fullmatch(plain, text):
                options.append((text, ""))
            else:
                return None
        return options, operands

    def can_list(self, paths: Sequence[str]) -> bool:
        risks = (self.places.judge(path, self.cwd, "look").risk for path in paths)
        return all(is_within(risk, "network") for risk in risks)

    def listing(self, entries: Iterator[Entry]) -> Value:
        words = words_for(entries, self.cwd, self.places)
        # These characters would be read again, as the end of a line or as a pattern.
        return None if any(re.search(r"[\n\\*?]", word.text) for word in words) else words


def output_of(words: Sequence[Word], cwd: str, places: Places, stdin: Source) -> Value:
    if not words or not all(word.known for word in words):
        return None
    line = " ".join(word.text for word in words)
    if _PRINTS_A_WORD.fullmatch(line):
        return SOME_NUMBER
    if _PASSES_LINES.fullmatch(line):
        given = stdin()
        return None if isinstance(given, str) and "\n" in given else given
    predict = _PROGRAMS.get(words[0].text)
    return predict(_Command(words[1:], cwd, places, stdin)) if predict else None


def _echo(command: _Command) -> Value:
    if any(text.startswith("-") or "\\" in text for text in command.texts):
        return None
    if any(word.listed for word in command.words):
        return tuple(command.words)
    return " ".join(command.texts)


def _printf(command: _Command) -> Value:
    has_lines = command.texts[:1] in (["%s\\n"], ["%s\\0"]) and len(command.words) > 1
    return tuple(command.words[1:]) if has_lines else None


def _of_path(change: Callable[[_Command, str], str]) -> Callable[[_Command], Value]:
    def predict(command: _Command) -> Value:
        if len(command.words) != 1 or command.texts[0].startswith("-") or command.words[0].listed:
            return None
        return None if command.words[0].others else change(command, command.texts[0])

    return predict


def _basename(command: _Command) -> Value:
    if len(command.words) not in (1, 2) or any(w.listed or w.others for w in command.words):
        return None
    path, suffix = (*command.texts, "")[:2]
    name = os.path.basename(path.rstrip("/"))
    return None if not name or path.startswith("-") else name.removesuffix(suffix) or name


def _date(command: _Command) -> Value:
    texts = [text for text in command.texts if text != "-u"]
    if len(texts) != 1 or not re.fullmatch(r"\+([\w:-]|%[YymdHMSsFTNj])+", texts[0]):
        return None
    return re.sub(r"%.", SOME_NUMBER, texts[0][1:])


def _seq(command: _Command) -> Value:
    return (Word.of(SOME_NUMBER),) if all(text.isdigit() for text in command.texts) else None


def temporary_name(words: Sequence[Word], places: Places) -> str | None:
    """The path that mktemp would make from these arguments."""
    command = _Command(words, "", places, lambda: None)
    found = command.parsed(r"-[dqut]+|--(directory|quiet|tmpdir)", "-p --suffix")
    if found is None or len(found[1]) > 1 or not all(word.known for word in words):
        return None
    options, operands = dict(found[0]), found[1]
    name = re.sub(r"(X{3,}(?!.*XXX)|$)", NEW_NUMBER, (*operands, "tmp.")[0], count=1)
    in_temporary = not operands or any(re.fullmatch(r"-\w*t\w*|--tmpdir", o) for o in options)
    folder = options.get("-p") or ((places.path_context.tmpdir or "/tmp") if in_temporary else "")
    return os.path.join(folder, name + options.get("--suffix", ""))


def _find(command: _Command) -> Value:
    _, starts, tests = find_expressions.split(command.words)
    prints_more = {*find_expressions.RUNS, *find_expressions.WRITES, "-printf", "-ls"}
    if any(test.text in prints_more for test in tests):
        return None
    if not command.can_list([start.text for start in starts]):
        return None
    found = find_expressions.reached(command.words, None, command.cwd, command.places)
    return command.listing(iter(found))


def _ls(command: _Command) -> Value:
    found = command.parsed(r"-[1dtrS]+")
    if found is None or not command.can_list(found[1]):
        return None
    options, operands = found
    entries = [Entry(path, "?", 0) for path in operands]
    if not any("d" in option for option, _ in options):
        folders = [p for p in operands or ["."] if os.path.isdir(os.path.join(command.cwd, p))]
        if folders and len(operands) > 1:
            return None  # It would print headings too.
        if folders:
            listed = command.places.entries(os.path.join(command.cwd, folders[0]))
            entries = [Entry(each.name, "?", 1) for each in listed if each.name[0] != "."]
    return command.listing(iter(entries))


def _grep(command: _Command) -> Value:
    found = command.parsed(r"-[rlLiEFwvsIZnc]+|-m1|--null", "--include --exclude --exclude-dir")
    if found is None or not found[1]:
        return None
    options, (pattern, *paths) = found
    letters = "".join(name for name, _ in options if not name.startswith("--"))
    if not {"l", "L"} & set(letters):
        if "r" in letters or len(paths) > 1 or any(word.listed for word in command.words):
            return None  # It would print the files' names too.
        if "c" in letters or "n" in letters:
            return SOME_NUMBER if "c" in letters else _NUMBERED_LINE
        return None if paths else _filtered(command.stdin(), pattern, letters)
    if "c" in letters or (not paths and "r" not in letters):
        return None
    if "r" not in letters:
        return tuple(word for word in command.words if word.text in paths) or None
    if not command.can_list(paths):
        return None
    # With --exclude before it, --include no longer rules out every other name.
    only_includes = all(name != "--exclude" for name, _ in options)
    wanted = [value for name, value in options if name == "--include" and only_includes] or ["*"]
    skipped = [value for name, value in options if name == "--exclude-dir"]

    def enters(entry: Entry) -> bool:
        return not entry.depth or os.path.basename(entry.path) not in skipped

    def is_searched(entry: Entry) -> bool:
        name = os.path.basename(entry.path)
        is_wanted = any(may_match(name, each) or "/" in each for each in wanted)
        return entry.kind != "d" if not entry.depth else entry.kind == "f" and is_wanted

    every = (e for p in paths or ["."] for e in descend(p, command.cwd, command.places, enters))
    return command.listing(filter(is_searched, every))


def _filtered(given: Value, pattern: str, letters: str) -> Value:
    """Returns what is left of a list after grep. With a complex pattern, that is all of it."""
    if not isinstance(given, tuple) or not all(word.known for word in given):
        return None
    means_the_same = "(" not in pattern or "E" in letters
    if not (_SIMPLE_REGEX.fullmatch(pattern) and means_the_same) or set(letters) - set("-vE"):
        return given
    kept = []
    for word in given:
        texts = [
            text
            for text in (word.text, *word.others)
            if bool(re.search(pattern, text)) != ("v" in letters) or not text.isascii()
        ]
        kept += [Word(texts[0], None, listed=True, others=tuple(texts[1:]))] if texts else []
    return tuple(kept) or (Word(NEW_NUMBER, None, listed=True),)


def _rg(command: _Command) -> Value:
    plain = r"-[liFwS0]+|--(files|files-with-matches|null)"
    found = command.parsed(plain, "-t --type -g --glob")
    if found is None:
        return None
    names = [name for name, _ in found[0]]
    if "--files" not in names and not any(re.match(r"-\w*l|--files", name) for name in names):
        return None
    paths = found[1]["--files" not in names :]
    globs = [value for name, value in found[0] if name in ("-g", "--glob") and value[:1] != "!"]
    if not globs:
        return _unignored(command, paths, hidden=False)
    if not all(re.fullmatch(r"\*\.\w+", glob) for glob in globs) or not command.can_list(paths):
        return None
    # A file that a glob names is searched even if it is hidden or ignored, but its folder is not.
    suffixes = tuple(glob[1:] for glob in globs)

    def enters(entry: Entry) -> bool:
        return not entry.depth or not os.path.basename(entry.path).startswith(".")

    every = (e for p in paths or ["."] for e in descend(p, command.cwd, command.places, enters))
    return command.listing(
        e for e in every if e.kind != "d" and (not e.depth or e.path.endswith(suffixes))
    )


def _fd(command: _Command) -> Value:
    found = command.parsed("", "-e --extension")
    if found is None or not found[0] or not all(value.isalnum() for _, value in found[0]):
        return None
    files = _unignored(command, found[1][1:], hidden=False)
    extensions = "|".join(value for _, value in found[0])
    return _filtered(files, rf"\.({extensions}|{extensions.upper()})$", "E")


def _cut(command: _Command) -> Value:
    is_first_field = "".join(command.texts) in ("-d:-f1", "-f1-d:")
    return SOME_NUMBER if is_first_field and command.stdin() == _NUMBERED_LINE else None


def _which(command: _Command) -> Value:
    """Predicts `which` with a path in /usr/bin.

    All that matters is that it is outside the worktree.
    """
    is_name = len(command.texts) == 1 and re.fullmatch(r"\w[\w.+-]*", command.texts[0])
    return f"/usr/bin/{command.texts[0]}" if is_name else None


def _git(command: _Command) -> Value:
    if command.texts == ["rev-parse", "--show-toplevel"]:
        folder = command.cwd
        while holds(command.places.worktree, folder) and folder != "/":
            if os.path.lexists(os.path.join(folder, ".git")):
                return folder
            folder = os.path.dirname(folder)
        return None
    if command.texts in (["branch", "--show-current"], ["rev-parse", "--abbrev-ref", "HEAD"]):
        return SOME_NUMBER
    plain = r"-[zmlcEFiw]+|--(cached|staged|modified|name-only|diff-filter=\w+)"
    options, given = command.parsed(plain) or ([], [])
    action, *operands = given or [""]
    names = [name for name, _ in options]
    if action == "ls-files":
        return _unignored(command, operands, hidden=True)
    if action == "grep" and "-l" in names:
        has_only_paths = "--" in command.texts[:-1] and len(operands) > 1
        paths = command.texts[command.texts.index("--") + 1 :] if has_only_paths else operands[1:]
        return _unignored(command, paths, hidden=True)
    if action == "diff" and "--name-only" in names and command.cwd == command.places.worktree:
        paths = command.texts[command.texts.index("--") + 1 :] if "--" in command.texts else []
        return _unignored(command, paths, hidden=True)
    return None


def _unignored(command: _Command, pathspecs: Sequence[str], *, hidden: bool) -> Value:
    paths = unignored_files(pathspecs, command.cwd, command.places)
    if paths is None:
        return None
    given = [p for p in pathspecs if os.path.isfile(os.path.join(command.cwd, p))]
    hidden = hidden or any(map(_HIDDEN.search, pathspecs))
    shown = [path for path in paths if hidden or not _HIDDEN.search(path)]
    return command.listing(
        Entry(path, "l" if os.path.islink(os.path.join(command.cwd, path)) else "f", 1)
        for path in dict.fromkeys(given + shown)
    )


def unignored_files(pathspecs: Sequence[str], cwd: str, places: Places) -> list[str] | None:
    """Lists the files that git may take the pathspecs to mean, relative to `cwd`."""
    specs = [os.path.normpath(os.path.join(cwd, spec)) for spec in pathspecs or ["."]]
    has_magic = any(spec.startswith(":") or "\\" in spec for spec in pathspecs)
    if has_magic or not all(holds(places.worktree, spec) for spec in specs):
        return None
    if (paths := places.unignored) is None:
        return None
    patterns = [spec for spec in specs if re.search(r"[*?\[]", spec[len(places.worktree) :])]
    places.budget.spend(len(paths) * len(specs) // 64)
    return [
        path[len(cwd) + 1 :] if holds(cwd, path) else os.path.relpath(path, cwd)
        for path in paths
        if any(holds(spec, path) for spec in specs)
        or any(may_match(path, pattern) for pattern in patterns)
    ]


_PROGRAMS: dict[str, Callable[[_Command], Value]] = {
    "echo": _echo,
    "printf": _printf,
    "pwd": lambda command: command.cwd,
    "dirname": _of_path(lambda _, path: os.path.dirname(path.rstrip("/") or "/") or "."),
    "realpath": _of_path(lambda command, path: os.path.realpath(os.path.join(command.cwd, path))),
    "basename": _basename,
    "date": _date,
    "seq": _seq,
    "mktemp": lambda command: temporary_name(command.words, command.places),
    "find": _find,
    "ls": _ls,
    "grep": _grep,
    "rg": _rg,
    "fd": _fd,
    "cut": _cut,
    "which": _which,
    "git": _git,
}
