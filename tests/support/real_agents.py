"""The pinned real agent CLIs, set up so that they know nothing of this machine.

They are found under build/agents alone, get an environment built from nothing and a temporary
home, and talk to a scripted model on loopback with a dummy key. `make drift` sets
NUCLEIC_TEST_LATEST=1, which chooses the newest releases in build/agents-latest.
"""

import json
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from tests.scripted_models import anthropic_messages, chat_dialects, openai_responses

_INSTALLED = "agents-latest" if os.environ.get("NUCLEIC_TEST_LATEST") == "1" else "agents"
MODULES = Path(__file__).resolve().parents[2] / "build" / _INSTALLED / "node_modules"
PACKAGES = {
    "claude": "@anthropic-ai/claude-code",
    "codex": "@openai/codex",
    "gemini": "@google/gemini-cli",
    "opencode": "opencode-ai",
}

# Linked one by one, because a whole folder of this machine might hold another copy of an agent.
TOOLS = (
    *("awk", "basename", "bash", "cat", "chmod", "cp", "cut", "date", "dirname", "echo", "env"),
    *("false", "find", "git", "grep", "head", "id", "ln", "ls", "mkdir", "mktemp", "mv", "node"),
    *("printf", "ps", "pwd", "readlink", "rm", "sed", "seq", "setsid", "sh", "sleep", "sort"),
    *("tail", "tee", "test", "touch", "tr", "true", "uname", "wc", "which", "xargs"),
)

GIT_CONFIG = "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"

CODEX_CONFIG = """\
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false

[model_providers.mock]
name = "mock"
base_url = "{url}"
wire_api = "responses"
env_key = "MOCK_API_KEY"
request_max_retries = 0
stream_max_retries = 0
"""

GEMINI_SETTINGS = {
    "general": {"enableAutoUpdate": False},
    "model": {"name": "gemini-2.5-flash"},
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
}

OPENCODE_OFF = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE")
# A dollar for a million tokens in, and ten for a million out.
OPENCODE_MODEL = {"cost": {"input": 1, "output": 10}, "limit": {"context": 10**6, "output": 10**4}}
OPENCODE_MODEL["modalities"] = {"input": ["text", "image"], "output": ["text"]}


@dataclass
class RealAgents:
    """`env` is the whole environment: never merge it with this process's own."""

    home: Path
    bin: Path  # The only folder on PATH.
    env: dict[str, str]
    claude_requests: list[dict] = field(default_factory=list)  # What its model was sent.
    codex_requests: list[dict] = field(default_factory=list)
    acp_requests: list[dict] = field(default_factory=list)
    # The models of Claude and Codex run the script of the first key that a prompt contains.
    scripts: dict[str, str] = field(default_factory=dict)

    def program(self, name: str) -> tuple[str, ...]:
        return (str(self.bin / name),)


def pinned(name: str) -> Path:
    """The project's own copy of an agent. Skips the test if it is not installed."""
    program = MODULES / ".bin" / name
    if not program.exists():
        pytest.skip(f"the pinned {name} is not installed; run: make test-agents")
    return program.resolve()


def version(name: str) -> str:
    return json.loads((MODULES / PACKAGES[name] / "package.json").read_text())["version"]


@contextmanager
def real_agents(root: Path, *names: str) -> Iterator[RealAgents]:
    """Sets up the named agents (all, by default) under `root`, and serves their models."""
    programs = {name: pinned(name) for name in names or PACKAGES}
    if os.environ.get("NUCLEIC_TEST_ISOLATED") != "1":
        raise RuntimeError("Real agents run only in isolation: put scripts/isolated in front.")
    node = {"node": pinned("node")} if "gemini" in programs else {}  # It needs Node 22.
    agents = _bare_machine(root, programs | node)
    with ExitStack() as stack:
        for name in programs:
            stack.enter_context(_SET_UPS[name](agents))
        yield agents


def _bare_machine(root: Path, programs: dict[str, Path]) -> RealAgents:
    home, bin_folder, temporary = root / "home", root / "bin", root / "tmp"
    for folder in (home, bin_folder, temporary):
        folder.mkdir(parents=True, exist_ok=True)
    tools = {tool: Path(found) for tool in TOOLS if (found := shutil.which(tool))}
    for name, target in (tools | programs).items():
        if not (bin_folder / name).exists():
            (bin_folder / name).symlink_to(target)
    (home / ".gitconfig").write_text(GIT_CONFIG)
    env = {
        "PATH": str(bin_folder),
        "HOME": str(home),
        "TMPDIR": str(temporary),
        "SHELL": str(bin_folder / "bash"),
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
    }
    return RealAgents(home, bin_folder, env)


@contextmanager
def _claude(agents: RealAgents) -> Iterator[None]:
    with anthropic_messages.serve(
        on_request=lambda _path, body: agents.claude_requests.append(body)
    ) as server:
        server.scripts = agents.scripts
        agents.env |= {
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": server.url,
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_TELEMETRY": "1",
        }
        yield


@contextmanager
def _codex(agents: RealAgents) -> Iterator[None]:
    with openai_responses.make_server(requests=agents.codex_requests) as server:
        server.scripts = agents.scripts
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        codex_home = agents.home / ".codex"
        codex_home.mkdir(exist_ok=True)
        url = f"http://127.0.0.1:{server.server_port}/v1"
        (codex_home / "config.toml").write_text(CODEX_CONFIG.format(url=url))
        agents.env |= {"CODEX_HOME": str(codex_home), "MOCK_API_KEY": "dummy"}
        try:
            yield
        finally:
            server.shutdown()


@contextmanager
def _gemini(agents: RealAgents) -> Iterator[None]:
    with chat_dialects.serve(agents.acp_requests) as url:
        (agents.home / ".gemini").mkdir(exist_ok=True)
        (agents.home / ".gemini" / "settings.json").write_text(json.dumps(GEMINI_SETTINGS))
        agents.env |= {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url}
        # Node would otherwise compile its large bundle at every start.
        agents.env["NODE_COMPILE_CACHE"] = str(MODULES.parents[1] / "node-cache")
        yield


@contextmanager
def _opencode(agents: RealAgents) -> Iterator[None]:
    with chat_dialects.serve(agents.acp_requests) as url:
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
            "models": {"small": OPENCODE_MODEL, "large": OPENCODE_MODEL},
        }
        config = {"provider": {"mock": provider}, "enabled_providers": ["mock"]}
        config |= {"model": "mock/small", "share": "disabled"}
        agents.env |= {f"OPENCODE_DISABLE_{feature}": "1" for feature in OPENCODE_OFF}
        agents.env |= {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "npm_config_offline": "true"}
        yield


_SET_UPS = {"claude": _claude, "codex": _codex, "gemini": _gemini, "opencode": _opencode}
