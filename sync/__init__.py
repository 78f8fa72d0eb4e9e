"""Control from another device. What this module exports is kept from one release to the next."""

from nucleic.sync.pairing import Invitation
from nucleic.sync.remote_client import RemoteClient
from nucleic.sync.remotes import Remotes
from nucleic.sync.results import Device, Host

__all__ = ["Device", "Host", "Invitation", "RemoteClient", "Remotes"]
