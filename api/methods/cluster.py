"""The machines of a Nomad cluster."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nucleic.api.declaring import operation
from nucleic.api.methods.base import Base
from nucleic.operations.declarations import AgentsMayNot

if TYPE_CHECKING:
    from nucleic.operations.cluster_results import ClusterNode


class ClusterMethods(Base):
    @operation("control", "by_receipt", AgentsMayNot("bring the cluster up"))
    def cluster_up(self) -> list[ClusterNode]:
        """Has Nomad run a service on each node, and saves each as a host. It may be repeated."""
        from nucleic.cluster import lifecycle

        return lifecycle.up(self._caller)

    @operation("view", "reads")
    def cluster_status(self) -> list[ClusterNode]:
        """Asks all nodes at once, even if Nomad is down. There are none before `cluster_up`."""
        from nucleic.cluster import status

        return status.of_all(self._caller)

    @operation("control", "by_receipt", AgentsMayNot("take the cluster down"))
    def cluster_down(self, force: bool = False) -> list[str]:
        """Fetches all work, stops the nodes' services, and returns the hosts that it forgot.

        It refuses while a session works, unless `force` has it stop those. The nodes keep all.
        """
        from nucleic.cluster import lifecycle

        return lifecycle.down(self._caller, force=force)

    @operation("control", "reads")
    def agent_logins(self) -> dict[str, bool | None]:
        """Whether each installed agent is logged in. None means that it does not say."""
        from nucleic.operations.sessions import logins

        return logins.of_installed(self._caller)
