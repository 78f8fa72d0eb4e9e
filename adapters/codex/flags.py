"""The user's flags. `codex app-server` ignores or rejects most, so they become thread settings."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field

from nucleic.adapters.arguments import without
from nucleic.adapters.base import Launch
from nucleic.core.errors import Exit, NucleicError

NO_SANDBOX = "danger-full-access"
SANDBOX_TYPES = {
    "read-only": "readOnly",
    "workspace-write": "workspaceWrite",
    NO_SANDBOX: "dangerFullAccess",
}
_POLICIES = ("untrusted", "on-request", "never")
_LONG_NAMES = {
    "-a": "--ask-for-approval",
    "-C": "--cd",
    "-c": "--config",
    "-h": "--help",
    "-i": "--image",
    "-m": "--model",
    "-p": "--profile",
    "-s": "--sandbox",
    "-V": "--version",
    "--yolo": "--dangerously-bypass-approvals-and-sandbox",
}
_FLAG_FOR_KEY = {"sandbox_mode": "--sandbox", "approval_policy": "--ask-for-approval"}
_SERVER_ONLY = ("--code-mode-host", "--cloud-skills-snapshot")
_PASSED_WITH_VALUE = ("--enable", "--disable", *_SERVER_ONLY)
_TERMINAL_ONLY = ("--no-alt-screen", "--no-daemon")
_NO_SIDE_TRAFFIC = ("analytics.enabled=false", "check_for_update_on_startup=false")
_REFUSED = {
    **dict.fromkeys(("--cd", "--worktree"), "Nucleic chooses the folder that Codex works in"),
    **dict.fromkeys(
        ("--listen", "--remote", "--cloud", "--startup-oauth"),
        "Nucleic talks to a local Codex over stdin and stdout",
    ),
    **dict.fromkeys(
        ("--help", "--version", "--print-startup-config"), "Codex would exit without a session"
    ),
    "--image": "`codex app-server` lacks it; name the image's path in the prompt",
    "--profile": "`codex app-server` lacks it; give its settings as `-c key=value`",
}


@dataclass
class Flags:
    server_args: list[str] = field(default_factory=list)
    model: str | None = None
    provider: str | None = None
    local_model: bool = False
    sandbox: str | None = None
    policy: str = "untrusted"
    reviewer: str = "user"
    added_folders: list[str] = field(default_factory=list)


def read_flags(launch: Launch) -> Flags:
    flags = Flags(model=launch.model)
    if launch.sandboxed:
        flags.server_args += (word for setting in _NO_SIDE_TRAFFIC for word in ("-c", setting))
    args = iter(launch.args)
    for arg in args:
        name, attached = _split(arg)
        _apply(flags, name, iter([attached]) if attached is not None else args, arg)
    if flags.local_model and flags.provider is None:
        raise _refusal("--oss", "it needs `--local-provider ollama` or `lmstudio` beside it")
    flags.added_folders = [
        os.path.normpath(os.path.join(launch.cwd, folder)) for folder in flags.added_folders
    ]
    return flags


def terminal_argv(launch: Launch) -> list[str]:
    """Returns the command for Codex's own interface.

    It is rebuilt from the parsed flags, because the interface refuses repeated flags and the policy
    `untrusted`.
    """
    flags = read_flags(launch)
    if launch.sandboxed:
        flags.sandbox = NO_SANDBOX
    # `--approve-for-me` brings its own policy and sandbox, and cannot be combined with either flag.
    is_reviewed = flags.reviewer != "user" and flags.sandbox is None
    settings = {
        "--model": flags.model,
        "--local-provider": flags.provider,
        "--sandbox": flags.sandbox,
        "--ask-for-approval": None if is_reviewed or flags.policy == "untrusted" else flags.policy,
    }
    switches = {
        # Its shared server would keep the conversation, and work on, after the interface exits.
        "--no-daemon": True,
        "--no-alt-screen": "--no-alt-screen" in launch.args,
        "--oss": flags.local_model,
        "--approve-for-me": is_reviewed,
    }
    return [
        *(*launch.program, "resume", str(launch.resume_id)),
        *(name for name, is_on in switches.items() if is_on),
        *(f"{name}={value}" for name, value in settings.items() if value),
        *(f"--add-dir={folder}" for folder in flags.added_folders),
        *without(flags.server_args, (), _SERVER_ONLY),
    ]


def _split(arg: str) -> tuple[str, str | None]:
    """The flag's long name, and the value that is attached to it."""
    if arg.startswith("--"):
        name, equals, value = arg.partition("=")
        return _LONG_NAMES.get(name, name), value if equals else None
    if arg[:2] in _LONG_NAMES:
        return _LONG_NAMES[arg[:2]], arg[2:].removeprefix("=") or None
    return arg, None


def _apply(flags: Flags, name: str, values: Iterator[str], typed: str) -> None:
    match name:
        case "--model":
            flags.model = _value(name, values)
        case "--sandbox":
            flags.sandbox = _value(name, values, tuple(SANDBOX_TYPES))
        case "--ask-for-approval":
            flags.policy = _value(name, values, _POLICIES)
        case "--dangerously-bypass-approvals-and-sandbox":
            flags.sandbox, flags.policy = NO_SANDBOX, "never"
        case "--approve-for-me":
            flags.policy, flags.reviewer = "on-request", "auto_review"
        case "--add-dir":
            flags.added_folders.append(_value(name, values))
        case "--oss":
            flags.local_model = True
        case "--local-provider":
            flags.provider = _value(name, values)
        case "--search":
            flags.server_args += ["-c", 'web_search="live"']
        case "--config":
            _configure(flags, _value(name, values))
        case _ if name in _PASSED_WITH_VALUE:
            flags.server_args += [name, _value(name, values)]
        case _ if name in _REFUSED:
            raise _refusal(name, _REFUSED[name])
        case _ if not name.startswith("-") or name == "--":
            raise _refusal(typed, "it is not a flag; attach a flag's value as `--flag=value`")
        case _ if name not in _TERMINAL_ONLY:
            flags.server_args.append(typed)


def _configure(flags: Flags, setting: str) -> None:
    key, _, value = (part.strip() for part in setting.partition("="))
    if key in _FLAG_FOR_KEY:  # The thread's own settings would silently win over these.
        _apply(flags, _FLAG_FOR_KEY[key], iter([value.strip("\"'")]), setting)
    else:
        flags.server_args += ["-c", setting]


def _value(name: str, values: Iterator[str], choices: tuple[str, ...] = ()) -> str:
    value = next(values, None)
    if not value:
        raise _refusal(name, "it needs a value")
    if choices and value not in choices:
        raise _refusal(f"{name} {value}", f"the choices are {', '.join(choices)}")
    return value


def _refusal(flag: str, why: str) -> NucleicError:
    message = f"Codex cannot be given `{flag}`: {why}."
    return NucleicError("bad_agent_flag", message, f"Change or remove `{flag}`.", Exit.USAGE)
