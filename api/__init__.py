"""The public Python API. What this module exports is kept from one release to the next."""

from nucleic.api.client import Client
from nucleic.api.merge_results import MergeResult, PullRequest
from nucleic.api.removal_results import Removal
from nucleic.api.results import Approval, Finding, RepoSettings, Rule, RuleCheck, RuleImport
from nucleic.api.review_results import Conflict, Diff, FileChange, Rewind
from nucleic.approvals.ledger_types import AuditDay, AuditPurge, AuditRow
from nucleic.core.errors import NucleicError
from nucleic.core.info import ServiceStatus, Session
from nucleic.store.orphans import Orphan
from nucleic.supervisor.results import LoginService

__all__ = [
    "Approval",
    "AuditDay",
    "AuditPurge",
    "AuditRow",
    "Client",
    "Conflict",
    "Diff",
    "FileChange",
    "Finding",
    "LoginService",
    "MergeResult",
    "NucleicError",
    "Orphan",
    "PullRequest",
    "Removal",
    "RepoSettings",
    "Rewind",
    "Rule",
    "RuleCheck",
    "RuleImport",
    "ServiceStatus",
    "Session",
]
