"""The protocols that Nucleic speaks, and the ACP agents that it knows more about."""

import posixpath

from nucleic.adapters.acp.adapter import AcpAdapter
from nucleic.adapters.acp.gemini import GeminiAdapter
from nucleic.adapters.acp.opencode import OpencodeAdapter
from nucleic.adapters.base import Adapter
from nucleic.adapters.claude.adapter import ClaudeAdapter
from nucleic.adapters.codex.adapter import CodexAdapter
from nucleic.core.events import AgentSpec

ADAPTERS: dict[str, type[Adapter]] = {
    "claude": ClaudeAdapter,
    "codex": CodexAdapter,
    "gemini": GeminiAdapter,
    "opencode": OpencodeAdapter,
    "acp": AcpAdapter,
}

_ACP_PROGRAMS = {
    "gemini": "gemini",
    "gemini-cli": "gemini",
    "opencode": "opencode",
    "opencode-ai": "opencode",
}


def adapter_name(spec: AgentSpec) -> str:
    """The key in `ADAPTERS`. A known ACP agent is told by its program, or its npm package."""
    if spec.protocol == "acp":
        is_npx = posixpath.basename(spec.command[0]) in ("npx", "bunx")
        for word in spec.command if is_npx else spec.command[:1]:
            if known := _ACP_PROGRAMS.get(posixpath.basename(word).partition("@")[0]):
                return known
    return spec.protocol
