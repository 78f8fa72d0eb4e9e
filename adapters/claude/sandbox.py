"""What Claude Code needs in a sandbox. docs/agents/claude.md describes it."""

import json
from collections.abc import Mapping

from nucleic.adapters import clouds, fields
from nucleic.adapters.base import Launch
from nucleic.adapters.claude.command_line import value_of
from nucleic.adapters.claude.own_files import FOLDER, config_folder
from nucleic.adapters.needs import (
    Login,
    Needs,
    Shared,
    UserSetUp,
    hosts_of,
    is_on,
    loose_json,
    moved,
    settings_among,
)
from nucleic.core.model import Json

_API = "api.anthropic.com"
_LOGIN_HOSTS = (_API, "platform.claude.com")
_UNNEEDED_HOSTS = (*_LOGIN_HOSTS, "downloads.claude.ai", "mcp-proxy.anthropic.com")
_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
# The exceptions name folders and ports of the host, which the sandbox lacks.
_SETTINGS = (
    r"(?!.*(DIR|_PORT|_SOCKET)$)"
    r"(ANTHROPIC|CLAUDE|DISABLE|ENABLE|BASH_(DEFAULT|MAX)|MAX_(MCP|THINKING)|VERTEX_REGION)_\w+"
    r"|CLAUDE_BASH_\w+|MCP_\w*TIMEOUT|API_TIMEOUT_MS|USE_BUILTIN_RIPGREP"
)
_SWITCHES = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "ENABLE_CLAUDEAI_MCP_SERVERS": "false",  # They act on the user's mail and files elsewhere.
}
_SET_UP = (
    *("settings.json", "keybindings.json", "*.md", "*.sh", "*.py", "*.js"),
    *("agents", "commands", "hooks", "output-styles", "rules", "scripts", "skills"),
    *("plugins/*.json", "plugins/cache", "plugins/marketplaces"),
)
_STATE_FILE = ".claude.json"
_KEPT_STATE = (
    *("oauthAccount", "primaryApiKey", "customApiKeyResponses", "userID", "mcpServers", "env"),
    *("hasCompletedOnboarding", "lastOnboardingVersion", "theme", "editorMode"),
    *("autoCompactEnabled", "bypassPermissionsModeAccepted"),
)
_KEPT_OF_PROJECT = (
    *("mcpServers", "enabledMcpjsonServers", "disabledMcpjsonServers", "disabledMcpServers"),
    *("hasTrustDialogAccepted", "hasClaudeMdExternalIncludesApproved"),
)


def needs(launch: Launch, user: UserSetUp) -> Needs:
    folder, is_moved = config_folder(user.env), bool(user.env.get("CLAUDE_CONFIG_DIR"))
    state = loose_json(user.text(f"{folder if is_moved else user.env['HOME']}/{_STATE_FILE}")) or {}
    flag = value_of("--settings", launch.args) or ""
    layers = (
        state,
        loose_json(user.text(f"{folder}/settings.json")) or {},
        loose_json(flag) or loose_json(user.text(flag)) or {},
    )
    env = dict(user.env)
    for layer in layers:
        env |= {name: str(value) for name, value in fields.mapping(layer.get("env")).items()}
    state_inside = f"{FOLDER}/{_STATE_FILE}" if "CLAUDE_CONFIG_DIR" in user.env else _STATE_FILE
    common = Needs(
        variables=settings_among(user.env, _SETTINGS),
        env=_SWITCHES | moved(user.env, launch.own_home, CLAUDE_CONFIG_DIR=FOLDER),
        unneeded_hosts=_UNNEEDED_HOSTS,
        shared=[Shared(folder, FOLDER, _SET_UP)],
        copies={state_inside: json.dumps(_without_history(state, launch))},
        # Its backups of that file would show the account to scripts, and to the next agent.
        closed_folders=[f"{FOLDER}/backups"],
    )
    return common | (_through_a_cloud(user, env) or _from_anthropic(user, env))


def _without_history(state: Json, launch: Launch) -> Json:
    """Keeps the account and the settings, and gives the worktree those of its repository."""
    project = fields.mapping(fields.mapping(state.get("projects")).get(launch.repo or ""))
    kept = {name: project[name] for name in _KEPT_OF_PROJECT if name in project}
    projects = dict.fromkeys((launch.cwd, *launch.writable), kept)
    return {name: state[name] for name in _KEPT_STATE if name in state} | {"projects": projects}


def _through_a_cloud(user: UserSetUp, env: Mapping[str, str]) -> Needs | None:
    if is_on(env.get("CLAUDE_CODE_USE_BEDROCK")):
        own = Needs(
            ["CLAUDE_CODE_SKIP_BEDROCK_AUTH", "ANTHROPIC_AUTH_TOKEN"],
            hosts=hosts_of([env.get("ANTHROPIC_BEDROCK_BASE_URL")]),
        )
        return own | clouds.bedrock(user, env)
    if is_on(env.get("CLAUDE_CODE_USE_VERTEX")):
        own = Needs(
            ["CLAUDE_CODE_SKIP_VERTEX_AUTH", "ANTHROPIC_AUTH_TOKEN"],
            hosts=hosts_of([env.get("ANTHROPIC_VERTEX_BASE_URL")]),
        )
        regions = [value for name, value in env.items() if name.startswith("VERTEX_REGION_")]
        return own | clouds.vertex(user, env, [env.get("CLOUD_ML_REGION", "us-east5"), *regions])
    if is_on(env.get("CLAUDE_CODE_USE_FOUNDRY")):
        resource = f"https://{env.get('ANTHROPIC_FOUNDRY_RESOURCE')}.services.ai.azure.com"
        return Needs(
            ["CLAUDE_CODE_SKIP_FOUNDRY_AUTH", "ANTHROPIC_FOUNDRY_API_KEY"],
            hosts=hosts_of([env.get("ANTHROPIC_FOUNDRY_BASE_URL") or resource]),
        )
    return None


def _from_anthropic(user: UserSetUp, env: Mapping[str, str]) -> Needs:
    login = Login(f"{config_folder(user.env)}/.credentials.json", f"{FOLDER}/.credentials.json")
    found = Needs(_KEYS, hosts=hosts_of([env.get("ANTHROPIC_BASE_URL")]) or [_API], logins=[login])
    # The Keychain holds much else, so it is opened only when there is no other way to log in.
    if user.is_macos and not any(map(env.get, _KEYS)):
        keychain = Shared(f"{user.env['HOME']}/Library", "Library", ["Keychains"], is_writable=True)
        # The name of the Keychain's item derives from the user's own config folder.
        folder = user.env.get("CLAUDE_CONFIG_DIR")
        named = {"CLAUDE_SECURESTORAGE_CONFIG_DIR": folder} if folder else {}
        return found | Needs(env=named, hosts=_LOGIN_HOSTS, shared=[keychain])
    return found | Needs(hosts=_LOGIN_HOSTS if user.text(login.path) else ())
