"""The public Python API. What this module exports is kept from one release to the next."""

import importlib as _importlib
import typing as _typing

# Each is loaded at first use, since all together take longer to load than `ls` takes to run.
if _typing.TYPE_CHECKING:
    from nucleic.api import events
    from nucleic.api.client import Client
    from nucleic.approvals.ledger.results import AuditDay, AuditPurge, AuditRow
    from nucleic.core.errors import NucleicError
    from nucleic.core.session.info import ServiceStatus, Session
    from nucleic.core.session.stages import stage_label
    from nucleic.core.transcript.records import Record
    from nucleic.core.workflows.info import TaskAttempt, Workflow, WorkflowTask
    from nucleic.diagnostics.metrics.results import Drift, Metric, Metrics, Sample, SessionUsage
    from nucleic.diagnostics.traces.chrome_trace import chrome_trace
    from nucleic.diagnostics.traces.results import Span, StageTime, Trace
    from nucleic.operations.cluster_results import ClusterNode
    from nucleic.operations.conversations.results import Conversation
    from nucleic.operations.diagnostics.capture_results import ExportedFixture
    from nucleic.operations.diagnostics.process_results import Process
    from nucleic.operations.diagnostics.report_results import Report
    from nucleic.operations.merge.results import Fetched, MergeProposal, MergeResult, PullRequest
    from nucleic.operations.removal.results import Pruned, Removal, Repair
    from nucleic.operations.repositories.results import ProposedSettings
    from nucleic.operations.results import (
        Agent,
        Approval,
        Finding,
        NotificationSettings,
        RepoSettings,
        Repository,
        Rule,
        RuleCheck,
        RuleImport,
    )
    from nucleic.operations.review.comparison_results import Comparison
    from nucleic.operations.review.results import (
        CheckResult,
        Comment,
        Conflict,
        Diff,
        FileChange,
        Rewind,
        UpdateResult,
    )
    from nucleic.operations.search.results import SearchHit
    from nucleic.operations.sessions.changes import SessionChanges
    from nucleic.operations.sessions.following import Follower
    from nucleic.operations.sessions.results import OutputPage
    from nucleic.operations.sessions.uploads import Upload
    from nucleic.operations.sessions.watching import Watcher
    from nucleic.operations.usage.results import UsageSummary, UsageTotal
    from nucleic.operations.workflows.draft_results import WorkflowDraft
    from nucleic.operations.workflows.results import PlannedTask, WorkflowPlan
    from nucleic.store.sessions.orphans import Orphan
    from nucleic.supervisor.login.results import Caveat, LoginService
else:
    _CHEAPEST_FIRST = [
        "core.errors",
        "core.session.info",
        "api.client",
        "core.session.stages",
        "store.sessions.orphans",
        "operations.results",
        "operations.cluster_results",
        "operations.merge.results",
        "operations.sessions.results",
        "operations.sessions.changes",
        "operations.review.results",
        "operations.search.results",
        "operations.repositories.results",
        "operations.sessions.uploads",
        "operations.conversations.results",
        "operations.removal.results",
        "operations.usage.results",
        "operations.diagnostics.process_results",
        "operations.diagnostics.capture_results",
        "operations.diagnostics.report_results",
        "core.workflows.info",
        "operations.workflows.results",
        "operations.workflows.draft_results",
        "operations.review.comparison_results",
        "approvals.ledger.results",
        "supervisor.login.results",
        "diagnostics.metrics.results",
        "diagnostics.traces.results",
        "diagnostics.traces.chrome_trace",
        "core.transcript.records",
        "operations.sessions.following",
        "operations.sessions.watching",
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
    "Agent",
    "Approval",
    "AuditDay",
    "AuditPurge",
    "AuditRow",
    "Caveat",
    "CheckResult",
    "Client",
    "ClusterNode",
    "Comment",
    "Comparison",
    "Conflict",
    "Conversation",
    "Diff",
    "Drift",
    "ExportedFixture",
    "Fetched",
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
    "PlannedTask",
    "Process",
    "ProposedSettings",
    "Pruned",
    "PullRequest",
    "Record",
    "Removal",
    "Repair",
    "RepoSettings",
    "Report",
    "Repository",
    "Rewind",
    "Rule",
    "RuleCheck",
    "RuleImport",
    "Sample",
    "SearchHit",
    "ServiceStatus",
    "Session",
    "SessionChanges",
    "SessionUsage",
    "Span",
    "StageTime",
    "TaskAttempt",
    "Trace",
    "UpdateResult",
    "Upload",
    "UsageSummary",
    "UsageTotal",
    "Watcher",
    "Workflow",
    "WorkflowDraft",
    "WorkflowPlan",
    "WorkflowTask",
    "chrome_trace",
    "events",
    "stage_label",
]
