"""The messages before the first prompt: the client's identity, the login and thread settings."""

import re
from pathlib import PurePath
from typing import Any

from nucleic.adapters import jsonrpc
from nucleic.adapters.base import Launch
from nucleic.adapters.codex.flags import NO_SANDBOX, SANDBOX_TYPES, Flags
from nucleic.core.limits import DELEGATION_WAIT_S_MAX
from nucleic.core.model import Json
from nucleic.core.text import jsonlines

# `experimentalApi` enables plan mode, added workspace roots, and the ending of commands. Codex
# shows `clientInfo` to the API. Its version is that of this adapter's protocol.
INITIALIZE: Json = {
    "clientInfo": {"name": "nucleic", "version": "1"},
    "capabilities": {"experimentalApi": True},
}
_ACCOUNT_ID, _CONFIG_ID = 2, 3


def version_in(initialized: Json) -> str | None:
    found = re.match(r"[^/]*/(\S{1,40})", str(initialized.get("userAgent")))
    return found[1] if found else None


def login_questions(launch: Launch) -> bytes:
    messages = [
        jsonrpc.request(1, "initialize", INITIALIZE),
        jsonrpc.notification("initialized"),
        jsonrpc.request(_ACCOUNT_ID, "account/read", {}),
        jsonrpc.request(_CONFIG_ID, "config/read", {"cwd": launch.repo}),
    ]
    return b"".join(map(jsonlines.encode, messages))


def may_be_logged_in(stdout: bytes, flags: Flags) -> bool | None:
    """Reads the login probe's output. Returns None until both answers are in.

    After that any doubt gives True, because Codex never exits by itself and None would keep the
    caller waiting.
    """
    results = _results(stdout)
    if _ACCOUNT_ID not in results or _CONFIG_ID not in results:
        return None
    account, config = results[_ACCOUNT_ID], results[_CONFIG_ID].get("config")
    if account.get("account") or account.get("requiresOpenaiAuth") is not True:
        return True
    # Another provider or address may have a key of its own, or need none.
    return (
        not isinstance(config, dict)
        or (flags.provider or config.get("model_provider") or "openai") != "openai"
        or bool(config.get("openai_base_url"))
    )


def thread_settings(launch: Launch, flags: Flags, config: Json | None) -> Json:
    """Returns the settings for starting a thread, and for resuming one, which forgets some.

    `config` is the user's Codex configuration, if it was read.
    """
    roots = dict.fromkeys([launch.cwd, *launch.writable, *flags.added_folders])
    settings: Json = {
        "cwd": launch.cwd,
        "approvalPolicy": flags.policy,
        "approvalsReviewer": flags.reviewer,
        # These add to the user's `writable_roots`, where a config override would replace them.
        "runtimeWorkspaceRoots": list(roots),
    }
    if launch.sandboxed:
        settings["sandbox"] = NO_SANDBOX
    elif flags.sandbox is None and (profile := _own_profile(config)):
        settings["permissions"] = profile  # Naming a sandbox would drop the user's own denials.
    else:
        settings["sandbox"] = flags.sandbox or "workspace-write"
    if flags.model:
        settings["model"] = flags.model
    if flags.provider:
        settings["modelProvider"] = flags.provider
    overrides = _asking_for_mcp_tools(config or {}) if flags.policy == "untrusted" else {}
    for name, endpoint in launch.tool_servers.items():
        overrides[f"mcp_servers.{name}"] = {
            "url": endpoint.url,
            "http_headers": endpoint.headers,
            "default_tools_approval_mode": "prompt",
            "tool_timeout_sec": 2 * DELEGATION_WAIT_S_MAX,
            "required": True,  # Otherwise the first turn could begin without the tools.
        }
    if launch.repo and config is not None and not _distrusted(launch.repo, config):
        # Codex would trust the repository anyway, and write that into the user's config.toml.
        overrides["projects"] = {launch.repo: {"trust_level": "trusted"}}
    if launch.sandboxed and launch.repo and config is not None:
        # A sandboxed worktree has its own git folder, so Codex takes it for another repository.
        level = "untrusted" if _distrusted(launch.repo, config) else "trusted"
        overrides["projects"] = {root: {"trust_level": level} for root in launch.writable}
    return settings | ({"config": overrides} if overrides else {})


def own_limits(flags: Flags, config: Json | None) -> str | None:
    """Names the user's setting that has Codex confine its commands more tightly, if any."""
    if flags.sandbox is not None:
        return "--sandbox read-only" if flags.sandbox == "read-only" else None
    return "default_permissions" if _own_profile(config) else None


def _own_profile(config: Json | None) -> str | None:
    profile = (config or {}).get("default_permissions")
    return profile if isinstance(profile, str) and not profile.startswith(":") else None


def _asking_for_mcp_tools(config: Json) -> Json:
    """Returns the config overrides that make Codex ask before each MCP tool call.

    They use dotted keys, because a whole table would replace the servers that were given with `-c`.
    """
    overrides: Json = {}
    for name, server in _tables(config.get("mcp_servers")).items():
        if "." in name:  # No key can name it, and Codex does not start such a server.
            continue
        overrides[f"mcp_servers.{name}.default_tools_approval_mode"] = "prompt"
        if tools := _tables(server.get("tools")):
            overrides[f"mcp_servers.{name}.tools"] = {
                tool: {key: value for key, value in own.items() if value is not None}
                | {"approval_mode": "prompt"}
                for tool, own in tools.items()
            }
    return overrides


def _tables(value: object) -> dict[str, Json]:
    members = value.items() if isinstance(value, dict) else ()
    return {name: member for name, member in members if isinstance(member, dict)}


def ignored_setting(asked: Json, echoed: Json) -> str | None:
    """Describes a safety setting that Codex did not apply, if any.

    Codex silently ignores a parameter that it does not know.
    """
    sandbox = echoed.get("sandbox")
    pairs = [
        (name, asked[name], echoed.get(name)) for name in ("approvalPolicy", "approvalsReviewer")
    ]
    if "sandbox" in asked:
        kind = sandbox.get("type") if isinstance(sandbox, dict) else None
        pairs.append(("sandbox", SANDBOX_TYPES[asked["sandbox"]], kind))
    for name, wanted, got in pairs:
        if got != wanted:
            return f"Codex was asked for the {name} {wanted!r} and answered with {got!r:.100}."
    return None


def _distrusted(repo: str, config: Json) -> bool:
    projects = config.get("projects")
    return isinstance(projects, dict) and any(
        isinstance(project, dict)
        and project.get("trust_level") == "untrusted"
        and PurePath(repo).is_relative_to(path)
        for path, project in projects.items()
    )


def _results(stdout: bytes) -> dict[int, Json]:
    results: dict[int, Json] = {}
    for line in stdout.split(b"\n")[:-1]:
        try:
            message: Any = jsonlines.parse(line)
        except ValueError:
            continue
        if (
            isinstance(message, dict)
            and jsonrpc.is_response(message)
            and type(message.get("id")) is int
        ):
            result = message.get("result")
            results[message["id"]] = result if isinstance(result, dict) else {}
    return results
