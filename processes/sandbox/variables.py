"""Chooses the environment variables that enter a sandbox.

No name shows whether a variable holds a secret, so only those that are known to be harmless, and
those that the user or the agent's adapter names, are let in.
"""

import fnmatch
import re
from collections.abc import Iterable, Mapping

_HARMLESS = re.compile(
    r"PATH|USER|LOGNAME|SHELL|TZ|LANG|LANGUAGE|LC_\w+|CI|COLUMNS|LINES|COLORTERM|COLORFGBG"
    r"|TERM|TERMINFO(_DIRS)?|TERM_PROGRAM(_VERSION)?|(NO|FORCE)_COLOR"
    r"|NUCLEIC_(AGENT|SESSION|REPO|PORT)|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL|DATE)|EMAIL"
    r"|CC|CXX|(C|CXX|CPP|LD|MAKE|RUST)FLAGS|CPATH|(LD_|DYLD_)?LIBRARY_PATH|PKG_CONFIG_PATH"
    r"|SDKROOT|DEVELOPER_DIR|HOMEBREW_(PREFIX|CELLAR|REPOSITORY)|JAVA_HOME|RUSTUP_TOOLCHAIN"
    r"|GO(ROOT|FLAGS|PROXY|PRIVATE|TOOLCHAIN)|(PYENV|RBENV)_VERSION|NVM_(DIR|BIN|INC)"
    r"|NODE_(ENV|OPTIONS|PATH)|VIRTUAL_ENV|CONDA_(PREFIX|DEFAULT_ENV)"
    r"|PYTHON(PATH|UNBUFFERED|UTF8|DONTWRITEBYTECODE)|PIP_((EXTRA_)?INDEX_URL|TRUSTED_HOST)"
    r"|UV_(INDEX_URL|DEFAULT_INDEX)|(?i:npm_config_registry)"
)
CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "PIP_CERT"),
)
_LOGIN_IN_URL = re.compile(r"(?<=://)[^/\s]*@")


def admitted(env: Mapping[str, str], named: Iterable[str]) -> dict[str, str]:
    """`named` holds names, and patterns such as `AWS_*`."""
    patterns = [*CERTIFICATES, *named]
    return {
        name: value
        for name, value in env.items()
        if (_HARMLESS.fullmatch(name) and not _LOGIN_IN_URL.search(value))
        or any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
    }


def without_login(text: str) -> str:
    """Removes the user and password from each URL."""
    return _LOGIN_IN_URL.sub("", text)


def for_proxy(port: int | str) -> dict[str, str]:
    """Loopback is exempt, so that programs inside reach the servers that were started inside."""
    address, exempt = f"http://127.0.0.1:{port}", "localhost,127.0.0.1,::1"
    upper = {"HTTP_PROXY": address, "HTTPS_PROXY": address, "NO_PROXY": exempt}
    return upper | {name.lower(): value for name, value in upper.items()}
