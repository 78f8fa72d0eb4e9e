"""Keeps a worker of version 0.1 alive after an upgrade. Current code never imports this module.

Such a worker imports it by this name the first time that it reads a session whose snapshot is out
of date. The modules that the worker has loaded have since moved, so they are taken from memory.
"""

import sys
from typing import Any


def fold_session(home: Any, folder: Any) -> tuple[Any, Any]:
    state = sys.modules["nucleic.store.loading"].load(folder).state
    holder = sys.modules["nucleic.store.locks"].holder_of(folder.lock)
    return sys.modules["nucleic.core.status"].describe(state), holder
