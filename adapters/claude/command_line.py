"""How Claude Code is launched. docs/agents/claude.md gives the reasons."""

import json
import re
from collections.abc import Mapping

from nucleic.adapters.arguments import without
from nucleic.adapters.base import Launch, LoginProbe
from nucleic.adapters.claude import mcp
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.model import Json

_PROTOCOL = (
    "--print",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    "--include-partial-messages",
    "--permission-mode=default",
    "--disallowedTools=EnterWorktree,ExitWorktree",
)

_RETURN_TO_FOLDER = {"CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1"}

# Sent over stdin, where Claude merges them with the user's --settings. A second flag would not.
GATING_SETTINGS: Json = {
    "permissions": {"ask": ["*"]},  # An ask rule beats every allow rule and permission mode.
    "sandbox": {"autoAllowBashIfSandboxed": False},
    "useAutoModeDuringPlan": False,
    "env": _RETURN_TO_FOLDER,  # Here too, as the user's settings could undo the variable.
}
_NO_OWN_SANDBOX: Json = {"enabled": False}

_REFUSED_FLAGS = {
    "Nucleic speaks to it over stdin and stdout": (
        *("--input-format", "--output-format", "--permission-prompt-tool"),
        *("--help", "-h", "--version", "-v", "--"),
    ),
    "Nucleic names and resumes the conversation": (
        *("--session-id", "--resume", "-r", "--continue", "-c", "--fork-session"),
        *("--from-pr", "--teleport", "--no-session-persistence", "--resume-session-at"),
    ),
    "the agent has to run here, in the session's worktree": (
        *("--worktree", "-w", "--tmux", "--bg", "--background", "--cloud", "--desktop"),
        *("--environment", "--remote-control"),
    ),
}

_PRINT_ONLY = (
    *("--print", "-p", "--allow-account-switch", "--forward-subagent-text"),
    *("--include-hook-events", "--include-partial-messages", "--replay-user-messages"),
)
_PRINT_ONLY_WITH_VALUE = (
    *("--json-schema", "--max-budget-usd"),
    *("--max-turns", "--permission-prompts"),
)

_DROPPED_VARIABLES = (
    "CLAUDECODE",  # This and the next come from a surrounding Claude Code.
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SKIP_PROMPT_HISTORY",  # Would leave nothing to resume.
    "CLAUDE_CODE_SIMPLE",  # Would take away most tools.
    "CLAUDE_CODE_RESUME_INTERRUPTED_TURN",  # Would spend money unasked after a restart.
)

_FLAGS_THAT_CAN_LOG_IN = ("--settings", "--managed-settings")
_MANAGED_RULES_ONLY = re.compile(r'"allowManagedPermissionRulesOnly"\s*:\s*true')
_LOGGED_IN = re.compile(rb'"loggedIn":\s*(true|false)')


def argv(launch: Launch) -> list[str]:
    _check(launch.args)
    # Of a repeated flag the last one counts, so the user's beat our defaults.
    return [
        *launch.program,
        *_PROTOCOL,
        f"--permission-prompt-tool={mcp.PROMPT_TOOL if launch.endpoint else 'stdio'}",
        *_conversation(launch),
        *_already_confined(launch),
        *launch.args,
        *_model_and_mode(launch),
    ]


def terminal_argv(launch: Launch) -> list[str]:
    own = without(launch.args, _PRINT_ONLY, _PRINT_ONLY_WITH_VALUE)
    resume = f"--resume={launch.resume_id}"
    return [*launch.program, resume, *_already_confined(launch), *own, *_model_and_mode(launch)]


def _already_confined(launch: Launch) -> list[str]:
    """This is for the time before Claude reads stdin. A `--settings` of the user's replaces it."""
    return [f"--settings={json.dumps({'sandbox': _NO_OWN_SANDBOX})}"] if launch.sandboxed else []


def _conversation(launch: Launch) -> list[str]:
    resume, new = f"--resume={launch.resume_id}", f"--session-id={launch.new_id}"
    if launch.fork_at:
        return [resume, f"--resume-session-at={launch.fork_at}", "--fork-session", new]
    return [resume if launch.resume_id else new]


def _model_and_mode(launch: Launch) -> list[str]:
    return [
        *([f"--model={launch.model}"] if launch.model else []),
        *(["--permission-mode=plan"] if launch.plan else []),
    ]


def terminal_environment(inherited: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in inherited.items() if name not in _DROPPED_VARIABLES}


def environment(inherited: Mapping[str, str]) -> dict[str, str]:
    kept = terminal_environment(inherited)
    return kept | {"CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS": "1"} | _RETURN_TO_FOLDER


def permission_mode(launch: Launch) -> str | None:
    """Returns the permission mode that the user's flags ask for."""
    if "--dangerously-skip-permissions" in launch.args:
        return "bypassPermissions"
    return value_of("--permission-mode", launch.args)


def gating_settings(launch: Launch) -> Json:
    settings = {k: v for k, v in GATING_SETTINGS.items() if launch.ask_all or k != "permissions"}
    if launch.sandboxed:
        settings["sandbox"] = settings["sandbox"] | _NO_OWN_SANDBOX
    return settings


def bypass(launch: Launch) -> str | None:
    if not launch.ask_all:
        return "With ask_all = false, what Claude's own settings allow never reaches Nucleic."
    if permission_mode(launch) == "dontAsk":
        return "With --permission-mode dontAsk, Claude denies every call and never asks Nucleic."
    if value_of("--permission-prompts", launch.args) == "none":
        return "With --permission-prompts none, Claude denies every call and never asks Nucleic."
    if _MANAGED_RULES_ONLY.search(value_of("--managed-settings", launch.args) or ""):
        return "With allowManagedPermissionRulesOnly, Claude drops the rule that makes it ask."
    return None


def login_probe(launch: Launch) -> LoginProbe | None:
    if any(flag in _FLAGS_THAT_CAN_LOG_IN for flag in _flags(launch.args)):
        return None
    return LoginProbe((*launch.program, "auth", "status"))


def logged_in(probe_stdout: bytes) -> bool | None:
    found = _LOGGED_IN.search(probe_stdout)
    return found[1] == b"true" if found else None


def _flags(args: tuple[str, ...]) -> list[str]:
    return [arg.partition("=")[0] for arg in args]


def value_of(flag: str, args: tuple[str, ...]) -> str | None:
    found = None
    for arg, following in zip(args, (*args[1:], ""), strict=False):
        name, _, attached = arg.partition("=")
        if name == flag:
            found = attached or following
    return found


def _check(args: tuple[str, ...]) -> None:
    for flag in _flags(args):
        for reason, refused in _REFUSED_FLAGS.items():
            if flag in refused:
                raise NucleicError(
                    "bad_agent_flag",
                    f"Claude Code cannot be given {flag}, because {reason}.",
                    f"Remove {flag} from the agent's arguments.",
                    Exit.USAGE,
                )
