"""Each process loads only what it uses, and the spare loads everything that a worker needs."""

import json
import subprocess
import sys

_REPORT = """
import gc, importlib, json, sys
importlib.import_module(sys.argv[1])
from nucleic.core.transcript.events import KINDS
unbuilt = [kind for kind, event in KINDS.items() if not event.__pydantic_complete__]
print(json.dumps({"modules": list(sys.modules), "unbuilt": unbuilt, "collects": gc.isenabled()}))
"""


def after_importing(module):
    return json.loads(subprocess.check_output([sys.executable, "-P", "-c", _REPORT, module]))


def test_the_spare_prepares_what_each_worker_would_otherwise_hold_a_copy_of():
    spare = after_importing("nucleic.workers.__main__")
    assert spare["unbuilt"] == [] and "loguru" in spare["modules"] and spare["collects"]


def test_the_supervisor_loads_no_adapter_and_builds_schemas_only_as_it_needs_them():
    supervisor = after_importing("nucleic.supervisor.__main__")
    assert "nucleic.adapters.registry" not in supervisor["modules"]
    assert "text_delta" in supervisor["unbuilt"] and supervisor["collects"]
