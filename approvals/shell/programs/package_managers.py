"""Package managers, whose options may come before the subcommand or the command that they run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from nucleic.approvals.shell.call import Call
from nucleic.approvals.shell.parsing.words import Word
from nucleic.approvals.shell.programs.program import Program
from nucleic.approvals.shell.programs.wrappers import is_interpreter

_FOLDERS = "-C --directory --dir --cwd"
_VALUED = (
    f"{_FOLDERS} -w -p -F -Z --workspace --filter --prefix --project --package --python --with"
    " --with-editable --with-requirements --extra --group --only-group --no-group --env-file"
    " --index --registry --config --color --cache-dir --loglevel --manifest-path --from"
)
_PLAIN = (
    "-- -q -v -r -s -y -g -m --quiet --verbose --silent --recursive --yes --global --workspaces"
    " --no-sync --frozen --locked --offline --isolated --active --no-project --no-cache --dev"
    " --no-dev --all-extras --all-groups --all-packages --module --script --no --no-install"
)


def _starts(call: Call, words: Sequence[Word]) -> list[int]:
    """Returns where the first operand may be. An unknown option may or may not take a value."""
    plain = _PLAIN.split() + (["-w"] if call.name == "pnpm" else [])
    reached, starts = {0}, []
    for at, word in enumerate(words):
        if at not in reached:
            continue
        if not word.text.startswith(("-", "+")):
            starts.append(at)
        elif word.text in plain or word.text.startswith("+") or "=" in word.text:
            reached.add(at + 1)
        else:
            reached |= {at + 2} if word.text in _VALUED.split() else {at + 1, at + 2}
    return starts


def _enter(call: Call, options: Sequence[Word]) -> None:
    for option, folder in Program(operands="use", text=_FOLDERS).read(call, options).options:
        if folder and option in _FOLDERS.split():
            call.move_to(folder)


@dataclass(frozen=True)
class Manager:
    """A package manager. Risk and deny rules treat `npm -w a publish` as `npm publish`."""

    program: Program

    def __call__(self, call: Call, words: Sequence[Word]) -> None:
        starts, cwd = _starts(call, words), call.cwd
        if starts in ([], [0]):
            return self.program(call, words)
        for at in starts:
            call.cwd = cwd
            call.aliases.append((call.name, *(word.text for word in words[at:])))
            replace(self.program, sub={})(call, words[:at])
            _enter(call, words[:at])
            call.stem = 1
            self.program(call, words[at:])
        if len(starts) > 1:
            call.stem = None
        return None


def runner(call: Call, words: Sequence[Word]) -> None:
    """Classifies a runner such as `uv run pytest`, and also the command that it runs."""
    Program("execute", "use", stem=1)(call, words)
    cwd = call.cwd
    for at in _starts(call, words):
        call.cwd = cwd
        before = words[at - 1].text if at else ""
        _enter(call, words[:at])
        if before in ("-c", "--call") and words[at].known:
            call.shell.script(words[at].text, call.cwd)
        else:
            call.shell.run(words[at:], call.cwd)
        if is_interpreter(words[at].text):
            call.stem = None


def fetches_and_runs(call: Call, words: Sequence[Word]) -> None:
    """Classifies npx and the like. They run a package, which only shares a program's name."""
    Program("network", "use", stem=1)(call, words)
    call.aliases += [tuple(word.text for word in words[at:]) for at in _starts(call, words)]
