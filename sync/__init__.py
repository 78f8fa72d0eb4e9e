"""Remote control from another device. This module's exports are stable between releases."""

from nucleic.sync.device.client import RemoteClient
from nucleic.sync.pairing.inviting import Invitation
from nucleic.sync.remotes import Remotes
from nucleic.sync.results import Device, Host, PageLink

__all__ = ["Device", "Host", "Invitation", "PageLink", "RemoteClient", "Remotes"]
