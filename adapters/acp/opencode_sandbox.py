"""What opencode needs in a sandbox. docs/agents/acp.md describes it."""

import json
import re
from collections.abc import Iterator, Mapping

from nucleic.adapters import clouds, fields
from nucleic.adapters.base import Launch
from nucleic.adapters.needs import (
    Login,
    Needs,
    Shared,
    UserSetUp,
    hosts_of,
    loose_json,
    moved,
    settings_among,
)
from nucleic.core.model import Json

_FOLDERS = {
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
    "XDG_CACHE_HOME": ".cache",
}
_CONFIG_FILES = ("config.json", "opencode.json", "opencode.jsonc")
_NAMED_PATHS = ("OPENCODE_CONFIG", "OPENCODE_TUI_CONFIG")
_SETTINGS = r"OPENCODE_(?!DB$)\w+|NUCLEIC_OPENCODE_PID"
_SWITCHES = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "SHARE")
# A new entry in its login file could name a server from which opencode takes plugins and commands.
_RENEWABLE = ("access", "refresh", "expires", "accountId")

# Each provider's keys and hosts. The keys are good for nothing but models, so having one counts as
# using the provider. Any other provider must be named in the settings or have a login.
_PROVIDERS = {
    "opencode": ("OPENCODE_API_KEY", "opencode.ai"),
    "anthropic": ("ANTHROPIC_API_KEY", "api.anthropic.com"),
    "openai": ("OPENAI_API_KEY", "api.openai.com chatgpt.com auth.openai.com"),
    "google": ("GOOGLE_GENERATIVE_AI_API_KEY GEMINI_API_KEY", "generativelanguage.googleapis.com"),
    "github-copilot": ("", "api.githubcopilot.com"),
    "openrouter": ("OPENROUTER_API_KEY", "openrouter.ai"),
    "vercel": ("AI_GATEWAY_API_KEY", "ai-gateway.vercel.sh"),
    "xai": ("XAI_API_KEY", "api.x.ai"),
    "groq": ("GROQ_API_KEY", "api.groq.com"),
    "mistral": ("MISTRAL_API_KEY", "api.mistral.ai"),
    "deepseek": ("DEEPSEEK_API_KEY", "api.deepseek.com"),
    "cerebras": ("CEREBRAS_API_KEY", "api.cerebras.ai"),
    "togetherai": ("TOGETHER_API_KEY", "api.together.xyz"),
    "deepinfra": ("DEEPINFRA_API_KEY", "api.deepinfra.com"),
}


def needs(launch: Launch, user: UserSetUp) -> Needs:
    env, home = user.env, user.env["HOME"]
    config, data, state, cache = (env.get(name) or f"{home}/{at}" for name, at in _FOLDERS.items())
    folders = {f"{config}/opencode": ".config/opencode", f"{home}/.opencode": ".opencode"}
    if extra := env.get("OPENCODE_CONFIG_DIR"):
        folders.setdefault(extra, ".config/opencode-extra")
    paths = [f"{folder}/{name}" for folder in folders for name in _CONFIG_FILES]
    texts = [*map(user.text, [*paths, env.get("OPENCODE_CONFIG", "")])]
    layers = [loose_json(text) or {} for text in (*texts, env.get("OPENCODE_CONFIG_CONTENT", ""))]
    places = _FOLDERS | ({"OPENCODE_CONFIG_DIR": folders[extra]} if extra else {})
    found = Needs(
        variables=["OPENCODE_AUTH_CONTENT", *settings_among(env, _SETTINGS)],
        env={f"OPENCODE_DISABLE_{name}": "1" for name in _SWITCHES}
        | moved(env, launch.own_home, **places),
        read=[env[name] for name in _NAMED_PATHS if name in env],
        shared=[
            Shared(home, "", (".agents/skills", ".claude/skills", ".claude/CLAUDE.md")),
            Shared(f"{state}/opencode", ".local/state/opencode", ["model.json"]),
            Shared(f"{cache}/opencode", ".cache/opencode", ("models.json", "bin/*", "packages/*")),
        ],
        logins=[
            Login(
                f"{data}/opencode/auth.json",
                ".local/share/opencode/auth.json",
                has_stand_in=True,
                renewable=_RENEWABLE,
            )
        ],
    )
    for folder, inside in folders.items():
        found |= _config_folder(folder, inside)
    logins = loose_json(env.get("OPENCODE_AUTH_CONTENT") or user.text(found.logins[0].path)) or {}
    # An organisation's login is named by the server that holds its settings.
    found |= Needs(hosts=hosts_of(logins))
    in_use = _in_use(launch, env, layers, logins)
    is_known = set(in_use) <= set(_PROVIDERS)
    catalogue = {} if is_known else loose_json(user.text(f"{cache}/opencode/models.json")) or {}
    for name in in_use:
        tables = [fields.mapping(fields.mapping(each.get("provider")).get(name)) for each in layers]
        found |= _provider(name, [fields.mapping(catalogue.get(name)), *tables], user)
    return found


def _config_folder(folder: str, inside: str) -> Needs:
    """opencode must be able to write in each, and downloads packages unless they seem installed."""
    lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    return Needs(
        read=[folder],
        shared=[Shared(folder, inside, ["*"])],
        copies={f"{inside}/package.json": "{}", f"{inside}/package-lock.json": json.dumps(lock)},
        closed_folders=[f"{inside}/node_modules"],
    )


def _in_use(launch: Launch, env: Mapping[str, str], layers: list[Json], logins: Json) -> list[str]:
    names = [name for name, (keys, _) in _PROVIDERS.items() if any(map(env.get, keys.split()))]
    names += [*logins, *(name for each in layers for name in fields.mapping(each.get("provider")))]
    models = [launch.model, *(each.get(key) for each in layers for key in ("model", "small_model"))]
    names += [model.partition("/")[0] for model in map(fields.text, models) if model]
    settings = {key: value for each in layers for key, value in each.items()}
    enabled = fields.items(settings.get("enabled_providers"))
    disabled = fields.items(settings.get("disabled_providers"))
    # With no provider at all, it uses the free models of its own service.
    wanted = dict.fromkeys(names or ["opencode"])
    return [name for name in wanted if name not in disabled and (name in enabled or not enabled)]


def _provider(name: str, tables: list[Json], user: UserSetUp) -> Needs:
    """`tables` holds its entry in opencode's catalogue, and those in the user's settings."""
    env, said = user.env, json.dumps(tables)
    keys, hosts = (words.split() for words in _PROVIDERS.get(name, ("", "")))
    if name not in _PROVIDERS:
        keys = [str(key) for table in tables for key in fields.items(table.get("env"))]
    options = {k: v for table in tables for k, v in fields.mapping(table.get("options")).items()}
    if name == "amazon-bedrock":
        own = Needs(hosts=hosts_of([options.get("endpoint")]))
        return own | clouds.bedrock(user, env, fields.text(options.get("region")))
    if name.startswith("google-vertex"):
        regions = (options.get("location"), env.get("GOOGLE_VERTEX_LOCATION"), "us-central1")
        regions_named = [*map(fields.text, regions), env.get("GOOGLE_CLOUD_LOCATION")]
        return Needs(keys) | clouds.vertex(user, env, regions_named)
    base_variable = f"{name.upper()}_BASE_URL"
    urls = [options.get("baseURL"), env.get(base_variable), *(each.get("api") for each in tables)]
    if name == "azure" and (resource := options.get("resourceName", "{env:AZURE_RESOURCE_NAME}")):
        urls.append(f"https://{resource}.openai.azure.com")
    files = re.findall(r"\{file:([^}]+)\}", said)
    return Needs(
        variables=[*keys, base_variable, *re.findall(r"\{env:(\w+)\}", said)],
        hosts=[*hosts, *hosts_of(_substituted(urls, env))],
        read=files,
        shared=[Shared(env["HOME"], "", [file[2:] for file in files if file.startswith("~/")])],
    )


def _substituted(urls: list[object], env: Mapping[str, str]) -> Iterator[str]:
    for url in filter(None, map(fields.text, urls)):
        yield re.sub(r"(?:\{env:|\$\{)(\w+)\}", lambda found: env.get(found[1], ""), url)
