"""Records fixtures again: scripts/isolated python -m tests.recording [AGENT [SCENARIO...]]"""

import argparse

from tests.recording import fixture
from tests.recording.record import record, scenarios
from tests.support import real_agents


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.recording", description=__doc__)
    parser.add_argument("agent", nargs="?", choices=real_agents.PACKAGES)
    parser.add_argument("scenario", nargs="*")
    parser.add_argument(
        "--normalize", action="store_true", help="run no agent: only write normalized.json again"
    )
    options = parser.parse_args()
    for agent in [options.agent] if options.agent else real_agents.PACKAGES:
        known = scenarios(agent)
        if unknown := set(options.scenario) - set(known):
            parser.error(f"no scenario {', '.join(sorted(unknown))}; choose from {list(known)}")
        if options.normalize:
            normalize(agent, options.scenario)
        else:
            for name in options.scenario or known:
                folder = fixture.FIXTURES / agent / real_agents.version(agent) / name
                fixture.write(folder, record(agent, name))
                print(fixture.name_of(folder), flush=True)


def normalize(agent: str, names: list[str]) -> None:
    for folder in fixture.folders(agent):
        if not names or folder.name in names:
            fixture.write(folder, fixture.read_rows(folder))


main()
