"""Records scenarios again, and reports how their shapes differ from the fixtures'. `make drift`"""

import argparse
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.recording import fixture, shapes
from tests.recording.record import real_stage, record, scenario_module, scenarios
from tests.support import real_agents

SCRATCH = fixture.FIXTURES.parent / "build" / "drift"
JOBS = 2


def check(agent: str, scenario: str, folder: Path, stage_of=real_stage) -> list[str]:
    """Records into `folder`, and gives a line for each difference from the fixture."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        rows = record(agent, scenario, stage_of)
    except Exception as error:  # A changed CLI can break a scenario anywhere.
        (folder / "failure.txt").write_text(f"{type(error).__name__}: {error}\n")
        cause = str(error).partition("The last rows:")[0].strip()[:200]
        return [f"does not finish: {type(error).__name__}: {cause} (see failure.txt)"]
    fixture.write(folder, rows)
    return compare(agent, scenario, rows)


def compare(agent: str, scenario: str, rows: list[dict]) -> list[str]:
    known = shapes.committed(agent)
    if scenario not in known:
        return ["has no fixture to compare with"]
    racy = getattr(scenario_module(agent), "RACY", ())
    excused = {f"{change}: {place}" for change in ("new", "gone") for place in racy}
    found = shapes.differences(known[scenario], shapes.of(agent, rows))
    return [line for line in found if line not in excused]


def report(agent: str, version: str, names: list[str], scratch: Path, stage_of=real_stage) -> bool:
    """Prints each difference once, with the scenarios that show it. True if there is any."""
    recorded = ", ".join(sorted({folder.parent.name for folder in fixture.folders(agent)}))
    print(f"{agent} {version} against the fixtures of {recorded}", flush=True)
    folder = scratch / agent / version
    with ThreadPoolExecutor(JOBS) as pool:
        results = list(pool.map(lambda name: check(agent, name, folder / name, stage_of), names))
    found: dict[str, list[str]] = {}
    for name, lines in zip(names, results, strict=True):
        for line in lines:
            found.setdefault(line, []).append(name)
    for line, where in found.items():
        print(f"  {line}\n      in {', '.join(where)}")
    drifted = sum(map(bool, results))
    print(f"  {drifted} of {len(names)} scenarios differ. Recordings: {folder}", flush=True)
    return bool(found)


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.recording.drift", description=__doc__)
    parser.add_argument("--agent", nargs="*", default=[], choices=real_agents.PACKAGES)
    parser.add_argument("--scenario", nargs="*", default=[])
    options = parser.parse_args(arguments)
    known = {agent: list(scenarios(agent)) for agent in options.agent or real_agents.PACKAGES}
    every = {name for names in known.values() for name in names}
    if unknown := set(options.scenario) - every:
        parser.error(f"no scenario {', '.join(sorted(unknown))}; choose from {sorted(every)}")
    wanted = set(options.scenario) or every
    chosen = {agent: [name for name in names if name in wanted] for agent, names in known.items()}
    if missing := [agent for agent in known if not (real_agents.MODULES / ".bin" / agent).exists()]:
        parser.error(f"{', '.join(missing)} not found in {real_agents.MODULES}; run: make drift")
    drifted = [
        report(agent, real_agents.version(agent), names, SCRATCH)
        for agent, names in chosen.items()
        if names
    ]
    return int(any(drifted))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
