"""Lets the stand-in agents run in a sandbox."""

import json
import sys
from pathlib import Path

from tests.support.tools import tool

_STAND_INS_SOURCE = Path(__file__).resolve().parents[2] / "fake_clis"


def configure_sandbox(harness, toml="", **settings):
    """`settings` go under [sandbox]. A gate for `HOLD:` must be in `shared_folder(harness)`."""
    require_sandbox()
    needed = {
        "read": [str(_STAND_INS_SOURCE)],
        "write": [str(harness.root / "journal"), str(shared_folder(harness))],
        "env": ["NUCLEIC_FAKE_*"],
    }
    merged = settings | {key: [*paths, *settings.get(key, ())] for key, paths in needed.items()}
    lines = [f"{key} = {json.dumps(value)}" for key, value in merged.items()]
    harness.configure("\n".join([toml, "[sandbox]", *lines]))


def shared_folder(harness):
    """A folder that both the test and every sandbox can write in."""
    (folder := harness.root / "shared").mkdir(exist_ok=True)
    return folder


def run_sandboxed(harness, script, **options):
    return harness.run(script, **{"sandbox": True, "approve": "all"} | options)


def output_of(harness, session, command):
    """Has the agent run a command in a turn of its own, and returns what that printed."""
    harness.ask(session, f"RUN: {command}")
    return harness.events(session, "tool_finished")[-1]["output"]


def require_sandbox():
    if sys.platform == "linux":
        tool("bwrap")
