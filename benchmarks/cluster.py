"""Work on several machines: placing a session, sending its code, and listing many hosts.

Every machine is played on this one, so all share its cores, and the network adds nothing.
"""

from benchmarks import cluster_hosts, cluster_placing, cluster_transfer


def measure():
    for part in (cluster_placing, cluster_transfer, cluster_hosts):
        yield from part.measure()
