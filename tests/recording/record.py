"""Records a scenario from a real CLI.

`<agent>_scenarios.py` beside this file (or else its protocol's) gives:

- `SCENARIOS`: a list of functions of a `Stage`. Each is named as its fixture, and the process that
  it launches last is the one recorded, as far as the scenario has read its output.
- `redact(message)`: the agent's message without the vendor's own prose, or None to leave it out.
- `ID_PATTERNS`, if need be: expressions for ids that are neither UUIDs nor like `msg_<hex>`.
- `RACY`, if need be: what comes or not by timing alone, named as the drift report names it.
"""

import importlib
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from tests.recording import fixture
from tests.recording.driver import Stage
from tests.recording.scrub import Scrubber
from tests.support.real_agents import real_agents


def scenario_module(agent: str) -> ModuleType:
    has_own = Path(__file__).with_name(f"{agent}_scenarios.py").exists()
    name = agent if has_own else fixture.adapter_class(agent).protocol
    return importlib.import_module(f"tests.recording.{name}_scenarios")


def scenarios(agent: str) -> dict[str, Callable[[Stage], None]]:
    return {scenario.__name__: scenario for scenario in scenario_module(agent).SCENARIOS}


@contextmanager
def real_stage(agent: str, root: Path) -> Iterator[Stage]:
    with (
        real_agents(root, agent) as agents,
        Stage(fixture.adapter_class(agent), agents.program(agent), agents.env, root) as stage,
    ):
        yield stage


def record(agent: str, scenario: str, stage_of=real_stage) -> list[dict]:
    """The scrubbed rows of one run."""
    module = scenario_module(agent)
    with tempfile.TemporaryDirectory(prefix="nucleic-", ignore_cleanup_errors=True) as folder:
        root = Path(folder).resolve()
        with stage_of(agent, root) as stage:
            scenarios(agent)[scenario](stage)
    rows = [
        {"out": module.redact(row["out"])} if "out" in row else row
        for row in stage.drivers[-1].rows
    ]
    scrubber = Scrubber(root, getattr(module, "ID_PATTERNS", ()))
    scrubbed = scrubber.scrub([row for row in rows if row != {"out": None}])
    # A reply can quote what `redact` has changed.
    return fixture.with_current_replies(agent, scrubbed)
