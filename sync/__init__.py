"""Remote control from another device. This module's exports are stable between releases."""

import importlib as _importlib
import typing as _typing

# Each is loaded at first use, since the gateway and most commands need only part of this package.
if _typing.TYPE_CHECKING:
    from nucleic.sync.device.client import RemoteClient
    from nucleic.sync.pairing.inviting import Invitation
    from nucleic.sync.remotes import Remotes
    from nucleic.sync.results import Device, Host, PageLink
else:
    _CHEAPEST_FIRST = ["results", "pairing.inviting", "remotes", "device.client"]

    def __getattr__(name):
        for place in _CHEAPEST_FIRST if name in __all__ else ():
            if name in (found := vars(_importlib.import_module(f"{__name__}.{place}"))):
                return globals().setdefault(name, found[name])
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__


__all__ = ["Device", "Host", "Invitation", "PageLink", "RemoteClient", "Remotes"]
