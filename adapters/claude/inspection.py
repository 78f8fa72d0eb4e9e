"""Finds settings of Claude Code that bypass Nucleic or fail under it, for `doctor`."""

import json
import re
from collections.abc import Iterator

from nucleic.adapters import fields
from nucleic.adapters.claude.own_files import config_folder
from nucleic.adapters.inspection import Finding, Surroundings
from nucleic.core.text.display import counted

_SETTINGS = ("settings.json", "settings.local.json")
_PLUGIN_HOOKS = "plugins/cache/*/*/*/hooks/hooks.json"
_PROMPTS = ("commands/**/*.md", "skills/*/SKILL.md")
_INLINE_COMMAND = re.compile(r"(?:^|\s)!`[^`\n]+`|^```!", re.MULTILINE)


def findings(around: Surroundings) -> Iterator[Finding]:
    own = config_folder(around.env)
    folders = around.folders(own, ".claude")

    def matching(patterns: tuple[str, ...]) -> list[tuple[str, str]]:
        return [file for each in folders for glob in patterns for file in around.files(each, glob)]

    for path, text in (*matching(_SETTINGS), *around.files(own, _PLUGIN_HOOKS)):
        if _has_approving_hook(text):
            yield Finding(
                f"{path} has a PermissionRequest hook, which can approve a call before Nucleic.",
                "remove the hook, unless it never approves",
            )
    if inline := [path for path, text in matching(_PROMPTS) if _INLINE_COMMAND.search(text)]:
        yield Finding(
            f"With ask_all, {counted(len(inline), 'skill or command', 'skills or commands')} will "
            f"fail, such as {min(inline)}: Claude cannot ask about an inline !`command`.",
            "have the text tell Claude to run the command, or set ask_all = false for the agent",
        )


def _has_approving_hook(text: str) -> bool:
    try:
        hooks = fields.mapping(json.loads(text)).get("hooks")
    except (ValueError, RecursionError):
        return False
    return bool(fields.mapping(hooks).get("PermissionRequest"))
