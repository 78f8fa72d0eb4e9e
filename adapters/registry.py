"""Every adapter, by name. All but the plain `acp` are built-in agents, tried in this order."""

import pkgutil
import posixpath

from nucleic.adapters.base import Adapter
from nucleic.core.transcript.events import AgentSpec

_CLASSES = {
    "claude": "claude.adapter:ClaudeAdapter",
    "codex": "codex.adapter:CodexAdapter",
    "gemini": "acp.gemini:GeminiAdapter",
    "opencode": "acp.opencode:OpencodeAdapter",
    "acp": "acp.adapter:AcpAdapter",
}

ADAPTERS: dict[str, type[Adapter]] = {
    name: pkgutil.resolve_name(f"nucleic.adapters.{where}") for name, where in _CLASSES.items()
}
BUILT_IN = {name: adapter for name, adapter in ADAPTERS.items() if adapter.programs}
PROTOCOLS = tuple(name for name, adapter in ADAPTERS.items() if adapter.protocol == name)


def adapter_name(spec: AgentSpec) -> str:
    """Returns an agent's key in `ADAPTERS`, from its protocol and its program or npm package."""
    is_npx = posixpath.basename(spec.command[0]) in ("npx", "bunx")
    for word in spec.command if is_npx else spec.command[:1]:
        program = posixpath.basename(word).partition("@")[0]
        for name, adapter in BUILT_IN.items():
            if adapter.protocol == spec.protocol and program in adapter.programs:
                return name
    return spec.protocol
