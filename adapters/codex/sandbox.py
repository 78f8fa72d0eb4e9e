"""What Codex needs in a sandbox. docs/agents/codex.md describes it."""

import contextlib
import itertools
import json
import posixpath
import tomllib
from collections.abc import Mapping

from nucleic.adapters import clouds, fields
from nucleic.adapters.base import Launch
from nucleic.adapters.codex.flags import Flags
from nucleic.adapters.needs import Login, Needs, Shared, UserSetUp, hosts_of, moved, settings_among
from nucleic.core.model import Json

FOLDER = ".codex"  # In the home, unless a variable moves it.

_OPENAI_HOSTS = ("api.openai.com", "chatgpt.com", "auth.openai.com")
_UNNEEDED_HOSTS = (*_OPENAI_HOSTS, "ab.chatgpt.com")
_KEYS = ("OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN")
_SETTINGS = r"OPENAI_(BASE_URL|ORGANIZATION|PROJECT)|CODEX_(OSS_\w+|CA_CERTIFICATE)|RUST_LOG"
_LOCAL_PORTS = {"ollama": 11434, "lmstudio": 1234}
# Each skill is listed by itself, because Codex writes its built-in ones beside them.
_SET_UP = (
    *("*.toml", "*.md", "*.sh", "*.py", "*.js", "hooks.json"),
    *("agents", "hooks", "prompts", "rules", "skills/*", "plugins/cache"),
    *(".tmp/plugins", ".tmp/marketplaces"),
)


def config_folder(env: Mapping[str, str]) -> str:
    return env.get("CODEX_HOME") or posixpath.join(env["HOME"], FOLDER)


def needs(launch: Launch, flags: Flags, user: UserSetUp) -> Needs:
    folder = config_folder(user.env)
    text = user.text(f"{folder}/config.toml")
    config = _parsed(text)
    copies = {f"{FOLDER}/config.toml": _with_worktree(text, config, launch)} if text else {}
    for flag, setting in itertools.pairwise(flags.server_args):
        if flag == "-c":
            key, _, value = setting.partition("=")
            config = _merged(config, _parsed(setting) or _parsed(f"{key}='{value.strip()}'"))
    common = Needs(
        variables=settings_among(user.env, _SETTINGS),
        env=moved(user.env, launch.own_home, CODEX_HOME=FOLDER),
        unneeded_hosts=_UNNEEDED_HOSTS,
        read=[
            user.env.get("CODEX_CA_CERTIFICATE", ""),
            *(str(config.get(key)) for key in ("model_instructions_file", "model_catalog_json")),
        ],
        shared=[
            Shared(folder, FOLDER, _SET_UP),
            Shared(f"{user.env['HOME']}/.agents", ".agents", ["skills"]),
        ],
        copies=copies,
        # Without this lock it does not fetch its list of plugins from GitHub. The only switch for
        # that would turn the user's own plugins off too.
        closed_folders=[f"{FOLDER}/.tmp/plugins.sync.lock"],
        # This file holds the logins of MCP servers.
        logins=[_login(user, ".credentials.json")],
    )
    return common | _provider(str(flags.provider or config.get("model_provider")), config, user)


def _with_worktree(text: str, config: Json, launch: Launch) -> str:
    """Gives the worktree its repository's trust, so that Codex's interface does not ask."""
    project = fields.mapping(fields.mapping(config.get("projects")).get(launch.repo or ""))
    if (level := project.get("trust_level")) not in ("trusted", "untrusted"):
        return text
    names = (json.dumps(root, ensure_ascii=False) for root in launch.writable)
    longer = text + "".join(f'\n[projects.{name}]\ntrust_level = "{level}"\n' for name in names)
    return longer if _parsed(longer) else text


def _provider(name: str, config: Json, user: UserSetUp) -> Needs:
    table, env = fields.mapping(fields.mapping(config.get("model_providers")).get(name)), user.env
    named = (table.get("env_key"), *fields.mapping(table.get("env_http_headers")).values())
    own = Needs([*filter(None, map(fields.text, named))], hosts=hosts_of([table.get("base_url")]))
    if name in _LOCAL_PORTS:
        local = f"http://localhost:{env.get('CODEX_OSS_PORT') or _LOCAL_PORTS[name]}"
        return own | Needs(hosts=hosts_of([env.get("CODEX_OSS_BASE_URL") or local]))
    if name == "amazon-bedrock":
        region = fields.text(fields.mapping(table.get("aws")).get("region"))
        url = f"https://bedrock-mantle.{region or env.get('AWS_REGION') or 'us-east-1'}.api.aws"
        return own | Needs(hosts=hosts_of([url])) | clouds.bedrock(user, env, region)
    if table and not table.get("requires_openai_auth"):
        return own
    urls = [*map(config.get, ("openai_base_url", "chatgpt_base_url")), env.get("OPENAI_BASE_URL")]
    login = _login(user, "auth.json")
    return own | Needs(_KEYS, hosts=[*_OPENAI_HOSTS, *hosts_of(urls)], logins=[login])


def _login(user: UserSetUp, name: str) -> Login:
    """Codex follows a link, and writes a lock and a new file beside the one that it leads to."""
    return Login(f"{config_folder(user.env)}/{name}", f"{FOLDER}/{name}", has_stand_in=True)


def _parsed(text: str) -> Json:
    with contextlib.suppress(ValueError, RecursionError):
        return tomllib.loads(text)
    return {}


def _merged(base: Json, over: Json) -> Json:
    return base | {
        key: _merged(fields.mapping(base.get(key)), value) if isinstance(value, dict) else value
        for key, value in over.items()
    }
