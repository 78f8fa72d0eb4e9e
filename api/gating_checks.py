"""The doctor's look at what each agent can do without asking Nucleic."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from nucleic.adapters.claude import fields
from nucleic.adapters.claude.own_files import config_folder
from nucleic.api.agents import spec_for
from nucleic.api.checks import Verdict, ok, warning
from nucleic.api.context import Caller
from nucleic.core.errors import NucleicError
from nucleic.core.limits import CONFIG_BYTES_MAX
from nucleic.store.config import Config, load_config
from nucleic.workers.launching import adapter_for

_COMMENT = re.compile(r"^\s*#.*", re.MULTILINE)
_RULE = re.compile(r"\bprefix_rule\s*\(")
_STRICT_RULE = re.compile(r"""\bdecision\s*=\s*["'](?:prompt|forbidden)["']""")
_INLINE_COMMAND = re.compile(r"(?:^|\s)!`[^`\n]+`|^```!", re.MULTILINE)


def gating(caller: Caller) -> Iterator[Verdict]:
    try:
        config = load_config(caller.home)
    except NucleicError:
        config = Config()  # The config check reports it.
    for name, agent in config.all_agents().items():
        spec, env = spec_for(name, agent, (), None), {**caller.env, **agent.env}
        try:
            adapter = adapter_for(spec, "/", env)
            bypass = adapter.bypass()
        except NucleicError:
            continue  # The agents check reports it.
        yield from (ok(f"{name}, not gated: {sentence}") for sentence in adapter.ungated)
        if bypass:
            yield warning(f"{name}: {bypass}", f"take that out of [agents.{name}]")
        if (look := _SET_UPS.get(spec.protocol)) and env.get("HOME"):
            yield from (warning(f"{name}: {message}", fix) for message, fix in look(env))


def _claude(env: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    own = Path(config_folder(env))
    folders = dict.fromkeys([own, *_in_repository(".claude")])
    settings = [
        each / name for each in folders for name in ("settings.json", "settings.local.json")
    ]
    for file in (*settings, *sorted(own.glob("plugins/cache/*/*/*/hooks/hooks.json"))):
        if _has_approving_hook(_text(file)):
            yield (
                f"{file} has a PermissionRequest hook, which can approve a call before Nucleic.",
                "remove the hook, unless it never approves",
            )
    patterns = ("commands/**/*.md", "skills/*/SKILL.md")
    prompts = sorted(file for each in folders for glob in patterns for file in each.glob(glob))
    if inline := [file for file in prompts if _INLINE_COMMAND.search(_text(file))]:
        yield (
            f"{len(inline)} skill(s) or command(s), such as {inline[0]}, fail with ask_all: "
            "Claude cannot ask about an inline !`command`.",
            "have the text tell Claude to run the command, or set ask_all = false for the agent",
        )


def _codex(env: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    own = Path(env.get("CODEX_HOME") or Path(env["HOME"], ".codex"))
    for folder in dict.fromkeys([own, *_in_repository(".codex")]):
        for file in sorted(folder.glob("rules/*.rules")):
            rules = _RULE.split(_COMMENT.sub("", _text(file)))[1:]
            # A rule that names no decision allows.
            if allowing := sum(not _STRICT_RULE.search(rule) for rule in rules):
                yield (
                    f"{file} has {allowing} allow rule(s). Nucleic cannot deny what they match.",
                    "move them to Nucleic: nucleic rules add allow PATTERN",
                )


def _has_approving_hook(text: str) -> bool:
    try:
        hooks = fields.mapping(json.loads(text)).get("hooks")
    except (ValueError, RecursionError):
        return False
    return bool(fields.mapping(hooks).get("PermissionRequest"))


def _in_repository(name: str) -> list[Path]:
    """That folder, at each level from the current one to the top of its repository."""
    here = Path.cwd()
    levels = [here, *here.parents]
    top = next((at for at, level in enumerate(levels) if (level / ".git").exists()), -1)
    return [level / name for level in levels[: top + 1]]


def _text(file: Path) -> str:
    try:
        if not file.is_file():
            return ""
        with file.open(encoding="utf-8", errors="replace") as opened:
            return opened.read(CONFIG_BYTES_MAX)
    except OSError:
        return ""  # The agent cannot read it either.


_SET_UPS: dict[str, Callable[[Mapping[str, str]], Iterator[tuple[str, str]]]] = {
    "claude": _claude,
    "codex": _codex,
}
