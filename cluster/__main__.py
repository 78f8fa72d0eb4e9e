"""The process that follows the cluster, as the supervisor starts it."""

from nucleic.processes.importing import without_collection

with without_collection():
    from nucleic.cluster.following import ClusterFollower
    from nucleic.supervisor.helper_process import serve

if __name__ == "__main__":
    serve("cluster", lambda home: home.cluster_lock, lambda home: ClusterFollower(home).run())
