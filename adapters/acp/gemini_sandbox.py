"""What Gemini CLI needs in a sandbox. docs/agents/acp.md describes it."""

import json
import re
from collections.abc import Mapping

from nucleic.adapters import clouds, fields
from nucleic.adapters.base import Launch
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

FOLDER = ".gemini"

_KEYS = ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GEMINI_API_KEY_AUTH_MECHANISM")
_SETTINGS = r"GEMINI_(?!CLI_IDE_|SANDBOX)\w+|GOOGLE_(GENAI_\w+|\w+_BASE_URL)|CODE_ASSIST_\w+"
_NAMED_FILES = ("GEMINI_SYSTEM_MD", "GEMINI_CLI_SYSTEM_SETTINGS_PATH")
_ACCOUNT_HOSTS = ("cloudcode-pa.googleapis.com", "oauth2.googleapis.com", "www.googleapis.com")
_UNNEEDED_HOSTS = ("play.googleapis.com",)
_SET_UP = (
    *("settings.json", "trustedFolders.json", "keybindings.json", "google_accounts.json", ".env"),
    *("*.md", "*.sh", "*.py", "*.js", "acknowledgments"),
    *("agents", "commands", "extensions", "hooks", "policies", "skills"),
)
_LOGINS = ("oauth_creds.json", "gemini-credentials.json", "mcp-oauth-tokens.json")
_ASSIGNMENT = re.compile(r"""^\s*(?:export\s+)?(\w+)\s*=\s*["']?([^\s"'#]*)""", re.MULTILINE)


def needs(launch: Launch, user: UserSetUp) -> Needs:
    home = user.env.get("GEMINI_CLI_HOME") or user.env["HOME"]
    folder = f"{home}/{FOLDER}"
    env = dict(_ASSIGNMENT.findall(user.text(f"{folder}/.env"))) | dict(user.env)
    settings = loose_json(user.text(f"{folder}/settings.json")) or {}
    security, copies = fields.mapping(settings.get("security")), {}
    if security.get("toolSandboxing"):  # No flag or variable turns this off.
        unnested = settings | {"security": security | {"toolSandboxing": False}}
        copies[f"{FOLDER}/settings.json"] = json.dumps(unnested)
    common = Needs(
        variables=[*_KEYS, *settings_among(user.env, _SETTINGS)],
        # SANDBOX tells Gemini that it is confined already.
        env={"SANDBOX": "nucleic"} | moved(user.env, launch.own_home, GEMINI_CLI_HOME=""),
        unneeded_hosts=_UNNEEDED_HOSTS,
        read=[user.env[name] for name in _NAMED_FILES if name in user.env],
        shared=[Shared(folder, FOLDER, _SET_UP), Shared(f"{home}/.agents", ".agents", ["skills"])],
        logins=[Login(f"{folder}/{name}", f"{FOLDER}/{name}") for name in _LOGINS],
        copies=copies,
    )
    return common | _service(fields.mapping(security.get("auth")).get("selectedType"), user, env)


def _service(chosen: object, user: UserSetUp, env: Mapping[str, str]) -> Needs:
    if chosen == "vertex-ai" or (not chosen and is_on(env.get("GOOGLE_GENAI_USE_VERTEXAI"))):
        own = Needs(hosts=hosts_of([env.get("GOOGLE_VERTEX_BASE_URL")]))
        return own | clouds.vertex(user, env, [env.get("GOOGLE_CLOUD_LOCATION")])
    if chosen == "oauth-personal" or (not chosen and is_on(env.get("GOOGLE_GENAI_USE_GCA"))):
        return Needs(
            ["GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID", "GOOGLE_CLOUD_ACCESS_TOKEN"],
            hosts=[*_ACCOUNT_HOSTS, *hosts_of([env.get("CODE_ASSIST_ENDPOINT")])],
        )
    url = env.get("GOOGLE_GEMINI_BASE_URL") or "https://generativelanguage.googleapis.com"
    return Needs(hosts=hosts_of([url]))
