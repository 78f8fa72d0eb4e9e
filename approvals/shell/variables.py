"""Which variables are safe to set, and which are safe to show."""

import re

from nucleic.approvals.assessment import Part
from nucleic.core.risk import Risk

_HARMLESS = re.compile(
    r"CI|NO_COLOR|FORCE_COLOR|CLICOLOR(_FORCE)?|LANG|LANGUAGE|LC_[A-Z]+|TZ|TERM|COLUMNS|LINES"
    r"|PYTHONUNBUFFERED|PYTHONDONTWRITEBYTECODE|RUST_BACKTRACE"
)
_HARMLESS_AS = re.compile(r"(GIT_)?PAGER=(cat)?|GIT_TERMINAL_PROMPT=0|GIT_OPTIONAL_LOCKS=0")
# These would steer a program, but with such a value they name nothing for it to run or load.
_TAME_AS = re.compile(
    r"(GIT_(SEQUENCE_)?)?EDITOR=(true|:)|NODE_OPTIONS=( ?--(max-old-space-size=\d+|no-warnings"
    r"|experimental-vm-modules|enable-source-maps))*"
)
# These choose which program runs, what it loads, or how the shell reads what follows.
_STEERING = re.compile(
    r"(CD|F|MAN|MODULE_|GCONV_|LOC)?PATH|(LD|DYLD|GIT|BASH|XDG|NUCLEIC|CLAUDE|CODEX|SSH|SUDO)_.*"
    r"|ENV|IFS|HOME|(OLD)?PWD|SHELL(OPTS)?|BASHOPTS|PS\d|PROMPT.*|GLOBIGNORE|ZDOTDIR|TMPDIR"
    r"|.*PAGER|EDITOR|VISUAL|BROWSER|LESS.*|.*_PROXY|.*CONFIG.*|(NODE|GREP|TAR)_OPTIONS"
    r"|PYTHON(STARTUP|HOME)|PERL5.*|RUBYOPT|POSIXLY_CORRECT|(READ)?NULLCMD|HIST.*"
    r"|S?RANDOM|OPTIND|SECONDS",
    re.IGNORECASE,  # zsh ties `path` to `PATH`.
)
_PUBLIC = re.compile(
    r"HOME|(OLD)?PWD|PATH|USER|LOGNAME|SHELL|SHLVL|HOSTNAME|OSTYPE|TMPDIR|EDITOR|E?UID|PPID|RANDOM"
    r"|LINENO|SECONDS|PIPESTATUS|(BASH|ZSH)_VERSION|VIRTUAL_ENV|NODE_ENV|(PYTHON|GO)PATH|\W|\d+"
)
SECRET = re.compile(r"key|token|secret|pass|cred|auth|cookie|proxy|dsn|url", re.IGNORECASE)


def is_public(name: str) -> bool:
    """Whether a variable is safe to show. Any other may hold a credential."""
    is_local = name.islower() and not SECRET.search(name)
    return is_local or bool(_PUBLIC.fullmatch(name) or _HARMLESS.fullmatch(name))


def is_steering(name: str) -> bool:
    return bool(_STEERING.fullmatch(name)) or not name.isidentifier()


def added_to_path(source: str) -> str | None:
    """The folder in `PATH=folder:$PATH`. Its programs could as well be run by their paths."""
    form = r'PATH=("?)(?:\$PWD/|\$\(pwd\)/)?([\w.][\w./-]*):\$PATH\1'
    found = re.fullmatch(form, source)
    return found[2] if found else None


def assignment(name: str, value: str, *, exported: bool) -> Part | None:
    """Returns the part for an assignment, or None if it cannot change what a command does."""
    text = f"{name}={value}"
    if _HARMLESS_AS.fullmatch(text) or (_HARMLESS.fullmatch(name) and "/" not in value):
        return None
    risk: Risk = "execute"
    if is_steering(name) and not _TAME_AS.fullmatch(text):
        risk = "unknown"
    elif name.islower() and not exported:
        return None
    return Part("command", risk, text, f"{name} can change what commands do", words=(text,))
