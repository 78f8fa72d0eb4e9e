"""`Client`."""

from nucleic.api.methods.approvals import ApprovalMethods
from nucleic.api.methods.cluster import ClusterMethods
from nucleic.api.methods.conversations import ConversationMethods
from nucleic.api.methods.diagnostics import DiagnosticMethods
from nucleic.api.methods.landing import LandingMethods
from nucleic.api.methods.review import ReviewMethods
from nucleic.api.methods.search import SearchMethods
from nucleic.api.methods.service import ServiceMethods
from nucleic.api.methods.sessions import SessionMethods
from nucleic.api.methods.workflows import WorkflowMethods
from nucleic.operations.caller import Caller


class Client(
    SessionMethods,
    ConversationMethods,
    ApprovalMethods,
    ReviewMethods,
    SearchMethods,
    LandingMethods,
    WorkflowMethods,
    ClusterMethods,
    DiagnosticMethods,
    ServiceMethods,
):
    """Everything that the `nucleic` command can do. One client may be shared between threads.

    `session` is always a name or an id. A method that changes something starts the service if
    need be, and returns once the change is on disk. Failures raise `NucleicError`.
    """


def acting_as(caller: Caller) -> Client:
    client = Client(caller.home.root, env={})
    client._caller = caller
    return client
