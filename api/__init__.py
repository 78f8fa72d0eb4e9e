"""The public Python API. What this module exports is kept from one release to the next."""

import importlib as _importlib
import typing as _typing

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
from nucleic.api.usage_results import UsageSummary, UsageTotal
from nucleic.approvals.ledger_types import AuditDay, AuditPurge, AuditRow
from nucleic.core.errors import NucleicError
from nucleic.core.info import ServiceStatus, Session
from nucleic.core.stages import stage_label
from nucleic.diagnostics.chrome_trace import chrome_trace
from nucleic.diagnostics.metric_types import Drift, Metric, Metrics, Sample, SessionUsage
from nucleic.diagnostics.trace_types import Span, StageTime, Trace
from nucleic.store.orphans import Orphan
from nucleic.supervisor.results import Caveat, LoginService

# These need pydantic or ZeroMQ, which take longer to load than all of `ls`.
if _typing.TYPE_CHECKING:
    from nucleic.api import events
    from nucleic.api.following import Follower
    from nucleic.core.records import Record
else:

    def __getattr__(name):
        if name == "events":
            return _importlib.import_module("nucleic.api.events")
        module = {"Follower": "nucleic.api.following", "Record": "nucleic.core.records"}.get(name)
        if module is None:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_importlib.import_module(module), name)


__all__ = [
    "Approval",
    "AuditDay",
    "AuditPurge",
    "AuditRow",
    "Caveat",
    "Client",
    "Conflict",
    "Diff",
    "Drift",
    "ExportedFixture",
    "FileChange",
    "Finding",
    "Follower",
    "LoginService",
    "MergeResult",
    "Metric",
    "Metrics",
    "NotificationSettings",
    "NucleicError",
    "Orphan",
    "Process",
    "PullRequest",
    "Record",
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
    "UsageSummary",
    "UsageTotal",
    "chrome_trace",
    "events",
    "stage_label",
]
