"""The public Python API. What this module exports is kept from one release to the next."""

from nucleic.api.client import Client
from nucleic.api.results import Approval
from nucleic.core.errors import NucleicError
from nucleic.core.info import ServiceStatus, Session

__all__ = ["Approval", "Client", "NucleicError", "ServiceStatus", "Session"]
