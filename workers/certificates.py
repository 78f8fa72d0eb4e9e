"""Root certificates for a Python that has none, such as python.org's build for macOS."""

import contextlib
import os
from collections.abc import Mapping


def fallback_roots(env: Mapping[str, str]) -> str | None:
    """Returns the path of certifi's bundle, if OpenSSL finds no certificates in this environment.

    If the system has certificates, only those are used, so that a removed root stays untrusted.
    """
    import ssl  # These are imported late, because most workers never need them.

    import certifi

    paths = ssl.get_default_verify_paths()
    if os.path.isfile(env.get(paths.openssl_cafile_env, paths.openssl_cafile)):
        return None
    for folder in env.get(paths.openssl_capath_env, paths.openssl_capath).split(os.pathsep):
        with contextlib.suppress(OSError):
            if os.listdir(folder):
                return None
    return certifi.where()
