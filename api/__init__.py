"""The public Python API. What this module exports is kept from one release to the next."""

import importlib as _importlib
import typing as _typing

# Each is loaded at first use, since all together take longer to load than `ls` takes to run.
if _typing.TYPE_CHECKING:
    from nucleic.api import events
    from nucleic.api.capture_results import ExportedFixture
    from nucleic.api.client import Client
    from nucleic.api.following import Follower
    from nucleic.api.merge_results import MergeProposal, MergeResult, PullRequest
    from nucleic.api.output_results import OutputPage
    from nucleic.api.process_results import Process
    from nucleic.api.removal_results import Pruned, Removal, Repair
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
    from nucleic.core.records import Record
    from nucleic.core.stages import stage_label
    from nucleic.diagnostics.chrome_trace import chrome_trace
    from nucleic.diagnostics.metric_types import Drift, Metric, Metrics, Sample, SessionUsage
    from nucleic.diagnostics.trace_types import Span, StageTime, Trace
    from nucleic.store.orphans import Orphan
    from nucleic.supervisor.results import Caveat, LoginService
else:
    _CHEAPEST_FIRST = [
        "core.errors",
        "core.info",
        "api.client",
        "core.stages",
        "store.orphans",
        "api.results",
        "api.merge_results",
        "api.output_results",
        "api.review_results",
        "api.removal_results",
        "api.usage_results",
        "api.process_results",
        "api.capture_results",
        "api.report_results",
        "approvals.ledger_types",
        "supervisor.results",
        "diagnostics.metric_types",
        "diagnostics.trace_types",
        "diagnostics.chrome_trace",
        "core.records",
        "api.following",
    ]

    def __getattr__(name):
        if name == "events":
            return _importlib.import_module("nucleic.api.events")
        for place in _CHEAPEST_FIRST if name in __all__ else ():
            if name in (found := vars(_importlib.import_module(f"nucleic.{place}"))):
                return globals().setdefault(name, found[name])
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__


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
    "MergeProposal",
    "MergeResult",
    "Metric",
    "Metrics",
    "NotificationSettings",
    "NucleicError",
    "Orphan",
    "OutputPage",
    "Process",
    "Pruned",
    "PullRequest",
    "Record",
    "Removal",
    "Repair",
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
