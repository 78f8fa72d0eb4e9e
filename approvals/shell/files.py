"""Programs whose operands are not all of one kind: searching, copying, linking and finding."""

import os
import re
from collections.abc import Sequence
from itertools import pairwise

from nucleic.approvals.shell.call import Call
from nucleic.approvals.shell.places import CREDENTIALS, Access
from nucleic.approvals.shell.program import Arguments, Program
from nucleic.approvals.shell.variables import SECRET
from nucleic.approvals.shell.words import Word, may_match

_HERE = (Word.of("."),)
_SECRET_NAMES = (".env", ".env.local", "id_rsa", "a.pem", "a.key")
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_FIND_WRITES = ("-fprint", "-fprint0", "-fprintf", "-fls")
_FIND_TEXT = re.compile(
    r"-(i?(name|path|regex|wholename|lname)|x?type|printf|perm|size|user|group|m(ax|in)depth"
    r"|[acm](time|min)|newer.t|regextype)"
)


def sweep(call: Call, folders: Sequence[Word], access: Access, *, links: bool = False) -> None:
    """Touches everything under the folders, or just the links there."""
    for folder in folders or _HERE:
        for path in call.places.beneath(folder.text, call.cwd) if call.risk != "outside" else ():
            if not links or os.path.islink(os.path.join(call.cwd, path)):
                call.touch(path, access)


def search(call: Call, found: Arguments) -> None:
    """grep and its kin: a pattern, then files."""
    has_pattern = not found.has("-e -f --regexp --file --files! --type-list!")
    files = found.operands[has_pattern:]
    for file in files:
        call.touch(file, "look" if found.has("--files!") else "read")
    if found.has("-L --follow" if call.name == "rg" else "-R -S --dereference-recursive"):
        sweep(call, files, "read", links=True)
    if found.has("--files!"):
        return
    is_rg = call.name == "rg"
    if is_rg or found.has("-r -R -d --recursive --dereference-recursive --directories"):
        descends(call, found, has_pattern, hidden=not is_rg or found.has("--hidden -."))
    for glob in found.values("--include -g --glob --iglob"):
        name = os.path.basename(glob.text)
        aimed = not may_match("a.txt", name) and any(may_match(n, name) for n in _SECRET_NAMES)
        if not glob.known or aimed or CREDENTIALS.fullmatch(name.lower()):
            call.raise_to("sensitive", f"{glob.text} may hold credentials")
    unrestricted = [option for option, _ in found.options].count("-u")
    hidden = found.has("--hidden -.") and found.has("-u --no-ignore-vcs")
    if call.name == "rg" and (unrestricted > 1 or hidden):
        call.raise_to("sensitive", "searches hidden, ignored files such as .env")


def descends(call: Call, found: Arguments, has_pattern: bool, *, hidden: bool) -> None:
    """A search of whole folders. With `hidden`, it enters files that git does not track."""
    folders = found.operands[has_pattern:]
    for folder in folders or _HERE:
        call.touch_tree(folder, "read")
    if hidden:
        _trawls(call, found, found.operands[:has_pattern] or found.values("-e --regexp"), folders)


def _trawls(call: Call, found: Arguments, patterns: list[Word], folders: list[Word]) -> None:
    """Entering .env counts when the pattern is likely to match there."""
    choices = [choice for pattern in patterns for choice in re.split(r"[|\n]", pattern.text)]
    literals = [re.sub(r"\[[^]]{0,99}\]|\\.|.[*?]", " ", choice) for choice in choices]
    is_narrow = all(re.search(r"\w{3}", text) and not SECRET.search(text) for text in literals)
    if is_narrow and not found.has("-v -f --invert-match --file"):
        return
    globs = [glob.text for glob in found.values("--include! -g --glob!")]
    globs = [re.sub(r"\{.*\}", "*", glob) for glob in globs] if call.name == "rg" else globs
    wanted = [os.path.basename(glob) for glob in globs if not glob.startswith("!")] or ["*"]
    for folder in folders or _HERE:
        for path in call.places.beneath(folder.text, call.cwd) if call.risk == "read_only" else ():
            name = os.path.basename(path)
            if CREDENTIALS.fullmatch(name.lower()) and any(may_match(name, w) for w in wanted):
                call.touch(path, "read")


def lists(call: Call, found: Arguments) -> None:
    follows = {"ls": found.has("-R --recursive") and found.has("-L --dereference")}
    if follows.get(call.name, found.has("-l" if call.name == "tree" else "-L --dereference")):
        sweep(call, found.operands, "look", links=True)


def compares(call: Call, found: Arguments) -> None:
    for operand in found.operands:
        sweep(call, [operand], "read")


def second_is_output(call: Call, found: Arguments) -> None:
    for operand in found.operands[1:]:
        call.touch(operand, "write")


def xxd(call: Call, words: Sequence[Word]) -> None:
    """Its options have one dash however long they are, so getopt would misread them."""
    valued = ("-l", "-s", "-c", "-g", "-o", "-len", "-cols")
    kept = [
        word
        for before, word in pairwise([call.words[0], *words])
        if not (before.text in valued and re.fullmatch(r"[-+]?\d\w*", word.text))
    ]
    Program(then=second_is_output)(call, kept)


def copies(call: Call, found: Arguments) -> None:
    """cp, mv, git mv and ln."""
    folders = found.values("-t --target-directory")
    sources = found.operands if folders or len(found.operands) < 2 else found.operands[:-1]
    target = (folders or found.operands[len(sources) :] or _HERE)[0]
    links = call.name == "ln" or (call.name == "cp" and found.has("-s -l --symbolic-link --link"))
    is_folder = os.path.isdir(os.path.join(call.cwd, target.text))
    moves = call.name in ("mv", "git")
    if (links or moves) and any(w.text.startswith("/dev/") for w in found.operands):
        call.raise_to("outside")  # A stream is harmless only as a stream.
    if not is_folder:
        call.touch(target, "write")
    for source in sources:
        # Whatever can be done to a link can be done to its target.
        call.touch(source, "write" if links or moves else "read")
        if links or moves:  # What it holds can then be read under the new name.
            call.touch(source, "read")
            call.touch_tree(source, "read")
            call.touch_tree(source, "write")
        name = source.text if found.has("--parents") else os.path.basename(source.text.rstrip("/"))
        landing = os.path.join(target.text, name) if is_folder else target.text
        call.touch(landing, "write")
        if links:
            beside = os.path.join(os.path.dirname(landing), source.text)
            call.touch(beside, "write")
            sweep(call, [source, Word.of(beside)], "write", links=True)
        elif call.risk == "edit":
            _copies_tree(call, source.text, {landing, target.text})


def removes(call: Call, found: Arguments) -> None:
    for operand in found.operands:
        call.touch(operand, "write")
        call.touch_tree(operand, "write")


def downloads(call: Call, found: Arguments) -> None:
    """curl and wget, which need no scheme, and can name the file after the URL."""
    is_curl = call.name == "curl"
    is_named = found.has("-O --remote-name") if is_curl else not found.has("-O --output-document")
    folder = (found.values("--output-dir! -P --directory-prefix") or _HERE)[-1]
    for url in found.operands:
        call.contact(url.text)
        path = re.sub(r"^(\w+://)?[^/]*|[?#].*", "", url.text)
        if is_named and (name := os.path.basename(path)):
            call.touch(os.path.join(folder.text, name), "write")


def _copies_tree(call: Call, source: str, landings: set[str]) -> None:
    for path in call.places.beneath(source, call.cwd):
        call.touch(path, "read")
        for landing in sorted(landings):
            call.touch(os.path.join(landing, os.path.relpath(path, source)), "write")


def find(call: Call, words: Sequence[Word]) -> None:
    rest = list(words)
    follows = any(word.text in ("-L", "-follow") for word in rest)
    while rest and re.fullmatch(r"-([HLPEXdsx-]|O\d)", rest[0].text):
        del rest[0]
    count = next((at for at, w in enumerate(rest) if re.match(r"-|[(!]$", w.text)), len(rest))
    starts, tests = rest[:count] or list(_HERE), iter(rest[count:])
    for start in starts:
        call.touch(start, "look")
    if follows:
        sweep(call, starts, "look", links=True)
    names: list[str] = []  # What every file that gets this far must match.
    narrows = not any(word.text in ("-o", "-or", ",", "(") for word in rest)
    negated = False
    for test in tests:
        if test.text in _FIND_RUNS:
            command: list[Word] = []
            for word in tests:
                if word.text == ";" or (word.text == "+" and command[-1:] == [Word.of("{}")]):
                    break
                command.append(Word.of("{}") if word.text == "{}" else word)
            _find_runs(call, test.text, command, starts, names)
        elif test.text in _FIND_WRITES:
            call.touch(next(tests, test), "write")
        elif test.text in ("-delete", "-files0-from"):
            call.raise_to("destructive" if test.text == "-delete" else "unknown")
        elif _FIND_TEXT.fullmatch(test.text):
            value = next(tests, test)
            if not value.single or value.text in (*_FIND_RUNS, *_FIND_WRITES, "-delete"):
                call.computed(value)
            elif test.text in ("-name", "-iname") and value.known and narrows and not negated:
                names.append(value.text)
        elif not (test.known and test.text.startswith("-")):
            call.touch(test, "look")
        negated = test.text in ("!", "-not")


def _find_runs(
    call: Call, action: str, command: list[Word], starts: list[Word], names: list[str]
) -> None:
    call.stem = None
    if action.endswith("dir"):
        call.raise_to("unknown", f"{action} runs in any folder")
    paths = [start.text for start in starts]
    if call.risk == "read_only":
        paths += [path for start in starts for path in call.places.beneath(start.text, call.cwd)]
    paths = [p for p in paths if all(may_match(os.path.basename(p), name) for name in names)]
    paths = paths or [os.path.join(starts[0].text, names[0])]
    words: list[Word] = []
    for word in command:
        if not word.known:
            call.computed(word)  # It could be the `;` that ends the command.
        if word.text == "{}":
            words += [Word(path, None if at else "{}") for at, path in enumerate(paths)]
        else:
            words.append(Word(word.text, word.shown, known=False) if "{}" in word.text else word)
    if call.shell.run(words, call.cwd) != "read_only":
        call.raise_to("execute", "runs a command on each file that it finds")
