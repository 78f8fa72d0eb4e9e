"""The public Python API. What this module exports is kept from one release to the next."""

from nucleic.api.capture_results import ExportedFixture
from nucleic.api.client import Client
from nucleic.api.merge_results import MergeResult, PullRequest
from nucleic.api.process_results import Process
from nucleic.api.removal_results import Removal
from nucleic.api.report_results import Report
from nucleic.api.results import (
    Approval,
    Finding,
    NotificationSettings,
    RepoSettings,
    Rule,
    RuleCheck,
    RuleImport,
)
from nucleic.api.review_results import Conflict, Diff, FileChange, Rewind
from nucleic.api.usage_results import Usage, UsageTotal
from nucleic.approvals.ledger_types import AuditDay, AuditPurge, AuditRow
from nucleic.core.errors import NucleicError
from nucleic.core.info import ServiceStatus, Session
from nucleic.core.stages import STAGE_LABELS, stage_label
from nucleic.diagnostics.chrome_trace import chrome_trace
from nucleic.diagnostics.metric_types import Drift, Metric, Metrics, Sample, SessionUsage
from nucleic.diagnostics.trace_types import Span, StageTime, Trace
from nucleic.store.orphans import Orphan
from nucleic.supervisor.results import LoginService

__all__ = [
    "STAGE_LABELS",
    "Approval",
    "AuditDay",
    "AuditPurge",
    "AuditRow",
    "Client",
    "Conflict",
    "Diff",
    "Drift",
    "ExportedFixture",
    "FileChange",
    "Finding",
    "LoginService",
    "MergeResult",
    "Metric",
    "Metrics",
    "NotificationSettings",
    "NucleicError",
    "Orphan",
    "Process",
    "PullRequest",
    "Removal",
    "RepoSettings",
    "Report",
    "Rewind",
    "Rule",
    "RuleCheck",
    "RuleImport",
    "Sample",
    "ServiceStatus",
    "Session",
    "SessionUsage",
    "Span",
    "StageTime",
    "Trace",
    "Usage",
    "UsageTotal",
    "chrome_trace",
    "stage_label",
]
