"""Finds settings of Codex that bypass Nucleic, for `doctor`."""

import re
from collections.abc import Iterator

from nucleic.adapters.codex.sandbox import FOLDER, config_folder
from nucleic.adapters.inspection import Finding, Surroundings
from nucleic.core.text.display import counted

_COMMENT = re.compile(r"^\s*#.*", re.MULTILINE)
_RULE = re.compile(r"\bprefix_rule\s*\(")
_STRICT_RULE = re.compile(r"""\bdecision\s*=\s*["'](?:prompt|forbidden)["']""")


def findings(around: Surroundings) -> Iterator[Finding]:
    for folder in around.folders(config_folder(around.env), FOLDER):
        for path, text in around.files(folder, "rules/*.rules"):
            rules = _RULE.split(_COMMENT.sub("", text))[1:]
            # A rule that names no decision allows.
            if allowing := sum(not _STRICT_RULE.search(rule) for rule in rules):
                yield Finding(
                    f"{path} has {counted(allowing, 'allow rule')}. "
                    "Nucleic cannot deny what such a rule matches.",
                    "move them to Nucleic: nucleic rules add allow PATTERN",
                )
