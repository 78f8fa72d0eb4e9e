"""Programs whose operands are not all of one kind: searching, copying, linking and removing."""

import os
import re
from collections.abc import Sequence
from itertools import pairwise

from nucleic.approvals.path_folding import folded
from nucleic.approvals.shell.call import Call
from nucleic.approvals.shell.parsing.words import Word, may_match
from nucleic.approvals.shell.paths import CREDENTIALS, Access
from nucleic.approvals.shell.programs.program import Arguments, Program
from nucleic.approvals.shell.temporary import holds
from nucleic.approvals.shell.variables import SECRET
from nucleic.core.risk import is_within

_HERE = (Word.of("."),)
_SECRET_NAMES = (".env", ".env.local", "id_rsa", "a.pem", "a.key")


def sweep(call: Call, folders: Sequence[Word], access: Access, *, links: bool = False) -> None:
    """Records an access to everything under the folders, or with `links` only to the links."""
    for folder in folders or _HERE:
        for path in call.places.beneath(folder.text, call.cwd) if call.risk != "outside" else ():
            if not links or os.path.islink(os.path.join(call.cwd, path)):
                call.touch(path, access)


def search(call: Call, found: Arguments) -> None:
    """Classifies grep and similar programs, which take a pattern and then files."""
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
        if not glob.known or aimed or CREDENTIALS.fullmatch(folded(name)):
            call.raise_to("sensitive", f"{glob.text} may hold credentials")
    unrestricted = [option for option, _ in found.options].count("-u")
    hidden = found.has("--hidden -.") and found.has("-u --no-ignore-vcs")
    if call.name == "rg" and (unrestricted > 1 or hidden):
        call.raise_to("sensitive", "searches hidden, ignored files such as .env")


def grep(call: Call, found: Arguments) -> None:
    search(call, found)
    # To some BSD greps, the number after -C is the pattern, and so the pattern is a file.
    is_apart = any(
        word.text == "--context" or re.fullmatch(r"-\w*C", word.text) for word in call.words
    )
    unread = found.operands[:1] if is_apart else []
    # And where options end at the first operand, whatever follows that is a file.
    first = call.words.index(found.operands[0], 1) if found.operands else len(call.words)
    unread += call.words[first + 1 :]
    searched = set(found.operands[1:])
    for word in unread:
        if word not in searched and os.path.isfile(os.path.join(call.cwd, word.text)):
            call.touch(word, "read")


def descends(call: Call, found: Arguments, has_pattern: bool, *, hidden: bool) -> None:
    """Classifies a search of whole folders. With `hidden`, it also reads untracked files."""
    folders = found.operands[has_pattern:]
    for folder in folders or _HERE:
        call.touch_tree(folder, "read")
    if hidden:
        _touch_credential_files(
            call, found, found.operands[:has_pattern] or found.values("-e --regexp"), folders
        )


def _touch_credential_files(
    call: Call, found: Arguments, patterns: list[Word], folders: list[Word]
) -> None:
    """Counts files such as .env as read, if the search pattern is likely to match in them."""
    choices = [choice for pattern in patterns for choice in re.split(r"[|\n]", pattern.text)]
    literals = [re.sub(r"\[[^]]{0,99}\]|\\.|.[*?]", " ", choice) for choice in choices]
    is_narrow = all(re.search(r"\w{3}", text) and not SECRET.search(text) for text in literals)
    if is_narrow and not found.has("-v -f --invert-match --file"):
        return
    globs = [glob.text for glob in found.values("--include! -g --glob!")]
    globs = [re.sub(r"\{.*\}", "*", glob) for glob in globs] if call.name == "rg" else globs
    wanted = [os.path.basename(glob) for glob in globs if not glob.startswith("!")] or ["*"]
    for folder in folders or _HERE:
        may_pass = is_within(call.risk, "network")
        for path in call.places.beneath(folder.text, call.cwd) if may_pass else ():
            name = os.path.basename(path)
            if CREDENTIALS.fullmatch(folded(name)) and any(may_match(name, w) for w in wanted):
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


def tee(call: Call, found: Arguments) -> None:
    for operand in found.operands:
        if not found.has("-a --append"):
            call.places.expect_output(operand.text, call.cwd)
        call.touch(operand, "write")


def xxd(call: Call, words: Sequence[Word]) -> None:
    """Classifies xxd, whose long options have one dash, so that getopt would misread them."""
    valued = ("-l", "-s", "-c", "-g", "-o", "-len", "-cols")
    kept = [
        word
        for before, word in pairwise([call.words[0], *words])
        if not (before.text in valued and re.fullmatch(r"[-+]?\d\w*", word.text))
    ]
    Program(then=second_is_output)(call, kept)


def copies(call: Call, found: Arguments) -> None:
    """Classifies cp, mv, git mv and ln."""
    folders = found.values("-t --target-directory")
    sources = found.operands if folders or len(found.operands) < 2 else found.operands[:-1]
    target = (folders or found.operands[len(sources) :] or _HERE)[0]
    links = call.name == "ln" or (call.name == "cp" and found.has("-s -l --symbolic-link --link"))
    is_folder = os.path.isdir(os.path.join(call.cwd, target.text))
    moves = call.name in ("mv", "git")
    if len(sources) > 1 and not is_folder and target.text.startswith("-"):
        return  # BSD's tools take a last option for the target, and fail since it is no folder.
    if (links or moves) and any(w.text.startswith("/dev/") for w in found.operands):
        # Reading or writing a stream is harmless, but moving or linking it is not.
        call.raise_to("outside")
    if not is_folder:
        call.touch(target, "write")
    for source in sources:
        # Whatever can be done to a link can be done to its target.
        call.touch(source, "write" if links or moves else "read")
        if links or moves:  # What it holds can then be read under the new name.
            call.touch(source, "read")
            call.touch_tree(source, "read")
            call.touch_tree(source, "write")
        if links or moves or os.path.islink(os.path.join(call.cwd, source.text)):
            call.rename(source)
        if source.listed and target.listed:  # Any member of the list may be the last.
            call.touch(source, "write")
        name = source.text if found.has("--parents") else os.path.basename(source.text.rstrip("/"))
        landing = os.path.join(target.text, name) if is_folder else target.text
        call.touch(landing, "write")
        if moves and is_within(call.risk, "network") and _leaves_worktree(call, landing):
            call.delete(source)  # No checkpoint is taken of the temporary folder.
        if links:
            beside = os.path.join(os.path.dirname(landing), source.text)
            call.touch(beside, "write")
            call.rename(Word.of(beside))
            sweep(call, [source, Word.of(beside)], "write", links=True)
        elif is_within(call.risk, "network"):
            _copies_tree(call, source.text, {landing, target.text})


def _leaves_worktree(call: Call, path: str) -> bool:
    return not holds(call.places.worktree, os.path.realpath(os.path.join(call.cwd, path)))


def removes(call: Call, found: Arguments) -> None:
    if not found.operands:
        call.raise_to("destructive")
    for operand in found.operands:
        call.delete(operand)


def downloads(call: Call, found: Arguments) -> None:
    """Classifies curl and wget, which need no scheme, and can name the file after the URL."""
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
