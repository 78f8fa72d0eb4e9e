"""Classifies git.

All worktrees share branches, tags, stashes and settings, so changing those is `outside`.
"""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from nucleic.approvals.shell.call import Call
from nucleic.approvals.shell.parsing.words import Word
from nucleic.approvals.shell.programs import file_tools
from nucleic.approvals.shell.programs.outputs import unignored_files
from nucleic.approvals.shell.programs.program import Arguments, Handler, Program, rows

_SHARED = "changes git state that others share"
_HARMLESS_SETTING = re.compile(r"color\.\w+=\w+|core\.quotepath=\w+|core\.pager=(cat)?", re.I)
_HARMLESS_OPTIONS = ("-P", "--no-pager", "--no-optional-locks", "--literal-pathspecs")
_PLAIN_SECTION = re.compile(r"\^?(alias|branch|color|core|user)[\w.\\*]*")
_FORMATS = "--format --pretty --sort --date"
_FILTERS = "--contains --no-contains --merged --no-merged --points-at"


def git(call: Call, words: Sequence[Word]) -> None:
    rest = list(words)
    while rest and rest[0].text.startswith("-"):
        option = rest.pop(0).text
        if option == "-C" and rest:
            call.move_to(rest.pop(0))
        elif option == "-c" and rest:
            if not _HARMLESS_SETTING.fullmatch(rest.pop(0).text):
                call.raise_to("unknown", "a setting can make git run anything")
        elif option not in _HARMLESS_OPTIONS:
            call.raise_to("unknown", f"{option} may change what git does")
            if option in ("--git-dir", "--work-tree", "--namespace"):
                del rest[:1]
    call.aliases.append(("git", *(word.text for word in rest)))
    _GIT(call, rest)


def _shows(call: Call, found: Arguments) -> None:
    """Records paths that follow a revision, a line range or pathspec magic, as in `HEAD:.env`."""
    for word in [*found.operands, *found.values("-L")]:
        if ":" in word.text and not word.text.startswith((":!", ":^", ":(exclude)")):
            call.touch(re.sub(r"^.*[:)]/?", "", word.text), "read")
    if found.has("--no-index"):
        for operand in found.operands:
            for path in call.places.beneath(operand.text, call.cwd):
                call.touch(path, "read")


def _greps(call: Call, found: Arguments) -> None:
    for operand in found.operands[not found.has("-e -f") :]:
        call.touch(operand, "read")
    _shows(call, Arguments(operands=found.operands[1:]))
    file_tools.descends(call, found, not found.has("-e -f"), hidden=found.has("--untracked"))


def _lists(options: str) -> Callable[[Call, Arguments], None]:
    """Makes the check for `branch` and `tag`, which only list unless given a name or an option."""
    allowed = f"{options} -l --list -i --color --no-color --column {_FORMATS} {_FILTERS}".split()

    def check(call: Call, found: Arguments) -> None:
        names = found.operands and not found.has(f"-l --list! {_FILTERS}")
        if names or any(o not in allowed and not o[1:].isdigit() for o, _ in found.options):
            call.raise_to("outside", _SHARED)

    return check


def _config(call: Call, found: Arguments) -> None:
    names = [operand.text for operand in found.operands]
    reading = "--get --get-all --get-regexp --list -l"
    allowed = f"{reading} --local --show-origin --show-scope --name-only --bool --int -z".split()
    gets = found.has(reading) or names[:1] in (["get"], ["list"])
    # After the name, even `--get` is a value to set.
    trails = (
        bool(names) and names[0] not in ("get", "list") and call.words[-1] is not found.operands[0]
    )
    if trails or any(option not in allowed for option, _ in found.options):
        call.raise_to("outside")
    elif names and not gets and not (len(names) == 1 and "." in names[0]):
        call.raise_to("outside", _SHARED)
    elif any(re.search(r"credential|token|pass|header", name, re.I) for name in names):
        call.raise_to("sensitive")
    elif not found.has("--name-only") and _shows_any_setting(found, names):
        call.raise_to("sensitive", "settings can hold tokens")


def _shows_any_setting(found: Arguments, names: list[str]) -> bool:
    if found.has("--get-regexp!"):
        return not (names and _PLAIN_SECTION.fullmatch(names[0]))
    return found.has("-l --list") or names[:1] == ["list"]


def _checkout(call: Call, found: Arguments) -> None:
    names = [operand.text for operand in found.operands]
    creates = found.has("-b -B -c -C --orphan --create --detach")
    paths = len(names) > 1 or any(w.text == "--" for w in call.words)
    paths = paths or any(os.path.lexists(os.path.join(call.cwd, name)) for name in names)
    if paths and not creates:
        # The first of several operands may be a revision, unless a `--` comes before it.
        has_revision = len(names) > 1 and call.words[-len(names) - 1].text != "--"
        is_file = has_revision and os.path.lexists(os.path.join(call.cwd, names[0]))
        _discards(call, found, found.operands[has_revision and not is_file :])
    elif found.options or names != [call.places.path_context.branch]:
        call.raise_to("outside", "leaves the session's branch")


def _restore(call: Call, found: Arguments) -> None:
    if not found.has("-S --staged") or found.has("-W --worktree"):
        _discards(call, found, found.operands)


def _discards(call: Call, found: Arguments, paths: Sequence[Word]) -> None:
    """Classifies discarding changes. For files named one by one, it counts as deleting them."""
    are_files = all(os.path.isfile(os.path.join(call.cwd, path.text)) for path in paths)
    is_pattern = any(re.search(r"^:|[*?\[\\]", path.text) for path in found.operands)
    if not paths or not are_files or is_pattern or found.has("--pathspec-from-file"):
        return call.raise_to("destructive", "discards changes")
    for path in paths:
        call.delete(path)
    return None


def _clean(call: Call, found: Arguments) -> None:
    if not found.has("-n --dry-run") or found.has("--no-dry-run"):
        call.raise_to("destructive", "deletes untracked files")


def _removes(call: Call, found: Arguments) -> None:
    if found.has("--cached") and not found.has("--no-cached"):
        return
    if not found.operands or found.has("--pathspec-from-file"):
        call.raise_to("destructive")
    for operand in found.operands:
        if not re.search(r"^:|[*?\[\\]", operand.text):
            call.delete(operand)
        elif (paths := unignored_files([operand.text], call.cwd, call.places)) is None:
            call.raise_to("destructive", "which files it deletes cannot be seen")
        else:
            for path in (operand.text, *paths):
                call.delete(Word.of(path))


def _push(call: Call, found: Arguments) -> None:
    if any(operand.text.startswith(("+", ":")) for operand in found.operands):
        call.raise_to("destructive", "overwrites or deletes a remote branch")


def _fetch(call: Call, found: Arguments) -> None:
    if any(":" in operand.text for operand in found.operands[1:]):
        call.raise_to("outside", _SHARED)
    if any("::" in operand.text for operand in found.operands):
        call.raise_to("unknown", "its address names a helper to run")


def _at_most_one(call: Call, found: Arguments) -> None:
    if len(found.operands) > 1:
        call.raise_to("outside", _SHARED)


def _only_bare(call: Call, found: Arguments) -> None:
    if any(not re.search(r"HEAD|/|@", operand.text) for operand in found.operands):
        call.raise_to("outside", _SHARED)


_HISTORY = Program(
    text="-S -G -L --grep --author --committer --since --until --after --before --format",
    reads="-O",
    writes="--output",
    flags={"execute": "--ext-diff --textconv! --filters! --show-signature --help"},
    then=_shows,
)
_NAMES = Program(
    operands="look", text="--format --sort", reads="-X --exclude-from --pathspec-from-file"
)
_CHANGES = Program("outside", "text")
_DESTROYS = Program("destructive", "text")
_NETWORK = Program(
    "network", "use", flags={"unknown": "--upload-pack --exec -u -c --config"}, then=_fetch
)

_SUBCOMMANDS: dict[str, Handler] = {
    **rows("log show diff shortlog whatchanged rev-list cat-file", _HISTORY),
    **rows(
        "blame annotate", replace(_HISTORY, text="-L", reads="-S --contents --ignore-revs-file")
    ),
    **rows("diff-tree diff-files diff-index range-diff cherry", _HISTORY),
    **rows("status ls-files ls-tree rev-parse describe merge-base name-rev show-ref", _NAMES),
    **rows("for-each-ref show-branch count-objects check-ignore check-attr version", _NAMES),
    "grep": Program(
        operands="text",
        text="-e -A -B -C -m",
        reads="-f",
        flags={
            "unknown": "-O --open-files-in-pager",
            "execute": "--textconv!",
            "sensitive": "--no-index --no-exclude-standard",
        },
        then=_greps,
    ),
    "branch": Program(
        operands="text",
        text="--format --sort",
        flags={"destructive": "-D -M -C -f --force"},
        then=_lists("-a -r -v --all --remotes --verbose --show-current"),
    ),
    "tag": Program(operands="text", text="--format --sort -m", then=_lists("-n")),
    "config": Program(operands="text", then=_config),
    "symbolic-ref": Program(operands="text", flags={"outside": "-d --delete"}, then=_at_most_one),
    "remote": Program(then=_only_bare, sub={"get-url": _NAMES, **rows("show update", _NETWORK)}),
    "reflog": Program(
        writes="--output",
        text="-n",
        then=_only_bare,
        sub={"show": _HISTORY, **rows("expire delete drop", _DESTROYS)},
    ),
    "stash": Program(
        "outside", "text", sub={**rows("list show", _HISTORY), **rows("drop clear", _DESTROYS)}
    ),
    "worktree": Program("outside", sub={"list": _NAMES, **rows("remove prune", _DESTROYS)}),
    "submodule": Program(
        "unknown", sub={"status": _NAMES, **rows("update init add sync", _CHANGES)}
    ),
    "add": Program("execute", "read"),
    "commit": Program("execute", "read", text="-m --message --author", reads="-F --file -t"),
    "mv": Program("execute", "text", then=file_tools.copies),
    "rm": Program("execute", "look", then=_removes),
    **rows(
        "merge cherry-pick revert", Program("execute", text="-m", flags={"destructive": "--abort"})
    ),
    "rebase": Program(
        "execute", flags={"unknown": "-x --exec", "outside": "--update-refs"}, then=_at_most_one
    ),
    "reset": Program("execute", "look", flags={"destructive": "--hard --merge"}),
    "restore": Program("execute", "look", text="-s --source", then=_restore),
    "clean": Program(operands="look", text="-e --exclude", then=_clean),
    **rows(
        "checkout switch",
        Program(
            "execute", "text", flags={"destructive": "-f --force --discard-changes"}, then=_checkout
        ),
    ),
    **rows("fetch pull clone ls-remote", _NETWORK),
    "push": Program(
        "outside",
        "text",
        flags={
            "destructive": "-f -d --force-with-lease --force-if-includes --delete --mirror --prune",
            "unknown": "--receive-pack --exec",
        },
        then=_push,
    ),
    **rows("archive format-patch bundle fsck hash-object help", Program("execute", "use")),
    **rows("update-ref notes replace init maintenance repack sparse-checkout bisect", _CHANGES),
    **rows("gc prune filter-branch filter-repo", _DESTROYS),
    "credential": Program("sensitive", "text"),
}
# Anything else may be an alias, and an alias can run any command.
_GIT = Program("unknown", "text", sub=_SUBCOMMANDS)
