"""The protocols that Nucleic speaks."""

from nucleic.adapters.base import Adapter
from nucleic.adapters.claude.adapter import ClaudeAdapter
from nucleic.adapters.codex.adapter import CodexAdapter

ADAPTERS: dict[str, type[Adapter]] = {"claude": ClaudeAdapter, "codex": CodexAdapter}
