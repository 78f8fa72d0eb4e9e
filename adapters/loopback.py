"""Lets an agent reach the servers that its worker runs on loopback."""


def without_proxy_for_loopback(env: dict[str, str]) -> dict[str, str]:
    """Exempts loopback from any proxy, which would see the token and could not reach the worker."""
    exempt = env.get("no_proxy") or env.get("NO_PROXY")
    if exempt == "*" or not any(name.lower().endswith("_proxy") for name in env):
        return env
    hosts = f"{exempt},127.0.0.1" if exempt else "127.0.0.1"
    return env | {"no_proxy": hosts, "NO_PROXY": hosts}
