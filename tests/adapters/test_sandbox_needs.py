"""What each adapter declares that its agent needs in a sandbox."""

import json
from dataclasses import dataclass, field

import pytest

from nucleic.adapters.base import Launch
from nucleic.adapters.needs import Needs, hosts_of
from nucleic.adapters.registry import ADAPTERS, BUILT_IN
from nucleic.core.destinations import HostList
from nucleic.core.transcript.events import Notice
from tests.adapters.codex_talk import Talk

SANDBOXED = {"sandboxed": True, "own_home": "/own", "writable": ("/w",)}
OTHERS_SECRETS = dict.fromkeys(
    (
        *("GITHUB_TOKEN", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "HF_TOKEN", "DATABASE_URL"),
        *("GOOGLE_APPLICATION_CREDENTIALS", "ANTHROPIC_ADMIN_KEY", "OPENAI_ADMIN_KEY"),
        *("GEMINI_CLI_IDE_AUTH_TOKEN", "OPENCODE_SERVER_PASSWORD", "MCP_DATABASE_URL"),
    ),
    "/secret",
)
KEYS = dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"), "key")


@dataclass
class User:
    env: dict
    files: dict = field(default_factory=dict)
    is_macos: bool = False

    def text(self, path):
        found = self.files.get(path, "")
        return found if isinstance(found, str) else json.dumps(found)


def adapter(name, **launch):
    return ADAPTERS[name](Launch((name,), "/w", "new", repo="/r", **SANDBOXED | launch))


def needs(name, env=None, files=None, is_macos=False, **launch):
    made = adapter(name, **launch)
    return made.needs(User(made.environment({"HOME": "/h", **(env or {})}), files or {}, is_macos))


@pytest.mark.parametrize(
    ("name", "keys", "host"),
    [
        ("claude", {"ANTHROPIC_API_KEY"}, "api.anthropic.com"),
        ("codex", {"OPENAI_API_KEY"}, "api.openai.com"),
        ("gemini", {"GEMINI_API_KEY"}, "generativelanguage.googleapis.com:443"),
        ("opencode", set(KEYS), "api.anthropic.com"),
    ],
)
def test_an_agent_gets_its_own_keys_and_api_and_what_its_adapter_sets(name, keys, host):
    found = needs(name, KEYS | OTHERS_SECRETS)
    assert set(found.variables) & set(KEYS | OTHERS_SECRETS) == keys
    assert set(adapter(name).environment({})) <= set(found.variables)
    assert host in found.hosts and "/secret" not in found.read


def test_a_plain_acp_agent_declares_nothing():
    assert needs("acp", KEYS) == Needs()


def test_only_real_urls_become_hosts():
    urls = ["http://localhost:8080/v1", "http://[::1]/", "https://u:p@Gateway.example/v1"]
    bad = ["https://*", "https://*.com", "https://a b", "ftp://a", "a.org", "http://a:0x", 5, None]
    assert hosts_of([*urls, *bad]) == ["127.0.0.1:8080", "127.0.0.1:80", "gateway.example:443"]


URL = "https://mine.example/v1"
IN_CLAUDE = {"env": {"ANTHROPIC_BASE_URL": URL}}
IN_CODEX = f'model_provider = "m"\n[model_providers.m]\nbase_url = "{URL}"\nenv_key = "MINE"'
IN_OPENCODE = {"provider": {"m": {"options": {"baseURL": "{env:AT}", "apiKey": "{env:MINE}"}}}}
CATALOGUE = {"m": {"api": URL, "env": ["MINE"]}, "unused": {"api": "https://no", "env": ["NO"]}}


@pytest.mark.parametrize(
    ("name", "env", "files", "launch"),
    [
        ("claude", {"ANTHROPIC_BASE_URL": URL}, {}, {}),
        ("claude", {"CLAUDE_CONFIG_DIR": "/a"}, {"/a/settings.json": IN_CLAUDE}, {}),
        ("claude", {}, {}, {"args": ("--settings", json.dumps(IN_CLAUDE))}),
        ("codex", {"CODEX_HOME": "/a"}, {"/a/config.toml": IN_CODEX}, {}),
        (
            "codex",
            {},
            {"/h/.codex/config.toml": IN_CODEX.replace("mine.", "replaced.")},
            {"args": ("-c", f"model_providers.m.base_url={URL}")},
        ),
        ("gemini", {}, {"/h/.gemini/.env": f'export GOOGLE_GEMINI_BASE_URL="{URL}"'}, {}),
        ("opencode", {"AT": URL}, {"/h/.config/opencode/opencode.jsonc": IN_OPENCODE}, {}),
        ("opencode", {}, {"/h/.cache/opencode/models.json": CATALOGUE}, {"model": "m/large"}),
    ],
)
def test_the_users_base_url_replaces_the_vendors_hosts(name, env, files, launch):
    found = needs(name, env, files, **launch)
    assert found.hosts == ["mine.example:443"]
    assert ("MINE" in found.variables) == (name in ("codex", "opencode"))


@pytest.mark.parametrize(
    ("name", "env", "variable", "host"),
    [
        (
            "claude",
            {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "eu-west-1"},
            "AWS_SECRET_ACCESS_KEY",
            "bedrock-runtime.eu-west-1.amazonaws.com:443",
        ),
        (
            "claude",
            {"CLAUDE_CODE_USE_VERTEX": "1", "CLOUD_ML_REGION": "europe-west1"},
            "GOOGLE_APPLICATION_CREDENTIALS",
            "europe-west1-aiplatform.googleapis.com:443",
        ),
        (
            "gemini",
            {"GOOGLE_GENAI_USE_VERTEXAI": "true"},
            "GOOGLE_APPLICATION_CREDENTIALS",
            "aiplatform.googleapis.com:443",
        ),
    ],
)
def test_a_clouds_login_enters_only_when_it_is_in_use(name, env, variable, host):
    found = needs(name, OTHERS_SECRETS | env)
    assert variable in found.variables and host in found.hosts
    assert "GITHUB_TOKEN" not in found.variables and "api.anthropic.com" not in found.hosts


@pytest.mark.parametrize(
    ("name", "variable", "inside", "login"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", "/own/.claude", "/a/.credentials.json"),
        ("codex", "CODEX_HOME", "/own/.codex", "/a/auth.json"),
        ("gemini", "GEMINI_CLI_HOME", "/own", "/a/.gemini/oauth_creds.json"),
        ("opencode", "XDG_DATA_HOME", "/own/.local/share", "/a/opencode/auth.json"),
    ],
)
def test_an_accounts_folder_gives_the_login_and_is_moved_inside(name, variable, inside, login):
    found = needs(name, {variable: "/a"})
    assert found.env[variable] == inside
    assert login in [each.path for each in found.logins]
    assert all(each.path.startswith("/a/") for each in found.logins)


def test_claudes_state_file_keeps_only_the_account_and_this_repositorys_settings():
    servers = {"mcpServers": {"notes": {"command": "notes"}}}
    projects = {"/r": servers | {"history": ["x"]}, "/elsewhere": servers}
    state = {"oauthAccount": {"name": "me"}, "githubRepoPaths": {"a": "b"}, "projects": projects}
    copy = json.loads(needs("claude", files={"/h/.claude.json": state}).copies[".claude.json"])
    assert copy == {"oauthAccount": {"name": "me"}, "projects": {"/w": servers}}


def test_the_keychain_is_opened_only_on_macos_and_only_without_a_key():
    def has_keychain(**given):
        return any("Keychains" in each.patterns for each in needs("claude", **given).shared)

    assert has_keychain(is_macos=True)
    assert not has_keychain(is_macos=True, env=KEYS) and not has_keychain()


@pytest.mark.parametrize("name", BUILT_IN)
@pytest.mark.parametrize("text", ["[1]", "{", '{"env": 5, "provider": [], "security": 1}', "a = 1"])
def test_damaged_settings_leave_the_usual_hosts(name, text):
    user = User({"HOME": "/h"})
    user.text = lambda path: text if path.endswith(("settings.json", "e.json", ".toml")) else ""
    found = adapter(name).needs(user)
    assert found.hosts == needs(name).hosts and HostList(found.hosts).loopback_ports == ()


def test_each_agent_is_told_that_it_is_confined():
    assert '--settings={"sandbox": {"enabled": false}}' in adapter("claude").terminal_argv()
    assert b'"enabled":false' in adapter("claude").start().to_agent.replace(b" ", b"")
    assert "--sandbox=danger-full-access" in adapter("codex").terminal_argv()
    assert needs("gemini").env["SANDBOX"]

    distrust = {"projects": {"/r": {"trust_level": "untrusted"}}}
    talk = Talk(distrust, args=("-s", "read-only"), **SANDBOXED)
    thread = talk.sent[-1]["params"]
    assert (thread["sandbox"], thread["approvalPolicy"]) == ("danger-full-access", "untrusted")
    assert thread["config"]["projects"] == {"/w": {"trust_level": "untrusted"}}
    assert [each.code for each in talk.reports if isinstance(each, Notice)] == ["flag_overruled"]
