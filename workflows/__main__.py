"""The engine's process, as the supervisor starts it."""

from nucleic.processes.importing import without_collection

with without_collection():
    from nucleic.supervisor.helper_process import serve
    from nucleic.workflows.engine import Engine

if __name__ == "__main__":
    serve("engine", lambda home: home.engine_lock, lambda home: Engine(home).run())
