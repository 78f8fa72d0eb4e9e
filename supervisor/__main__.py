"""The supervisor process, as a command or a login manager starts it."""

import os
import sys

from nucleic.processes.importing import without_collection

with without_collection():
    from nucleic.processes.actors import crash
    from nucleic.store.home import Home
    from nucleic.supervisor.service import serve

if __name__ == "__main__":
    try:
        # Exit normally if another supervisor is running, or a login manager would restart this one
        # for ever.
        serve(Home.from_arguments(sys.argv[1:]), on_ready=lambda: None)
    except Exception as error:
        crash(error)
    os._exit(0)
