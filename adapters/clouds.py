"""What any agent needs in a sandbox to reach a model through Amazon Bedrock or Vertex AI."""

import re
from collections.abc import Iterable, Mapping

from nucleic.adapters.needs import Needs, Shared, UserSetUp, hosts_of

_AWS_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_AWS_FILES = ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE")
_AWS_ENDPOINTS = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME")
_AWS_SETTINGS = ("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_PROFILE", "AWS_ROLE_ARN", *_AWS_ENDPOINTS)
_AWS_SERVICES = ("bedrock-runtime", "bedrock", "sts", "portal.sso", "oidc")
_AWS_REGION = re.compile(r"^\s*(?:sso_)?region\s*=\s*([a-z0-9-]+)", re.MULTILINE)
_BEDROCK_KEY = "AWS_BEARER_TOKEN_BEDROCK"

_GOOGLE_FILE = "GOOGLE_APPLICATION_CREDENTIALS"
_GOOGLE_SETTINGS = (
    *("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID", "GOOGLE_CLOUD_QUOTA_PROJECT"),
    *("GOOGLE_CLOUD_LOCATION", "GCLOUD_PROJECT", "CLOUD_ML_REGION"),
)


def bedrock(user: UserSetUp, env: Mapping[str, str], region: str | None = None) -> Needs:
    """Only the narrowest login that the user has is let in. `env` includes the agent's settings."""
    folder = f"{user.env['HOME']}/.aws"
    config = user.text(env.get("AWS_CONFIG_FILE") or f"{folder}/config")
    named = region or env.get("AWS_REGION") or env.get("AWS_DEFAULT_REGION") or "us-east-1"
    regions = dict.fromkeys([named, *_AWS_REGION.findall(config)])
    urls = [f"https://{name}.{each}.amazonaws.com" for each in regions for name in _AWS_SERVICES]
    common = Needs(_AWS_SETTINGS, hosts=hosts_of([*urls, *map(env.get, _AWS_ENDPOINTS)]))
    if env.get(_BEDROCK_KEY):
        return common | Needs([_BEDROCK_KEY])
    if env.get("AWS_ACCESS_KEY_ID"):
        return common | Needs(_AWS_KEYS)
    return common | Needs(
        _AWS_FILES,
        read=[env[name] for name in _AWS_FILES if name in env],
        shared=[Shared(folder, ".aws", ("config", "credentials", "sso"))],
    )


def vertex(user: UserSetUp, env: Mapping[str, str], regions: Iterable[str | None]) -> Needs:
    urls = ["https://oauth2.googleapis.com", "https://aiplatform.googleapis.com"]
    for region in filter(None, regions):
        urls.append(f"https://{region}-aiplatform.googleapis.com")
        urls.append(f"https://aiplatform.{region}.rep.googleapis.com")
    common = Needs(_GOOGLE_SETTINGS, hosts=hosts_of(urls))
    if path := env.get(_GOOGLE_FILE):
        return common | Needs([_GOOGLE_FILE], read=[path])
    folder = env.get("CLOUDSDK_CONFIG") or f"{user.env['HOME']}/.config/gcloud"
    login = Shared(folder, ".config/gcloud", ("application_default_credentials.json",))
    return common | Needs(shared=[login])
