"""The public Python API. What this module exports is kept from one release to the next."""

from nucleic.api.client import Client
from nucleic.api.results import Approval, Finding, RepoSettings, Rule, RuleCheck, RuleImport
from nucleic.approvals.ledger_types import AuditDay, AuditPurge, AuditRow
from nucleic.core.errors import NucleicError
from nucleic.core.info import ServiceStatus, Session
from nucleic.supervisor.results import LoginService

__all__ = [
    "Approval",
    "AuditDay",
    "AuditPurge",
    "AuditRow",
    "Client",
    "Finding",
    "LoginService",
    "NucleicError",
    "RepoSettings",
    "Rule",
    "RuleCheck",
    "RuleImport",
    "ServiceStatus",
    "Session",
]
