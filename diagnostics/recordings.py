"""The recordings that ship with Nucleic. Each built-in agent has a folder of them."""

from pathlib import Path

from nucleic import fixtures

_ROOT = Path(fixtures.__file__).parent


def recorded_agents() -> set[str]:
    return {file.parents[2].name for file in reports_of("*")}


def reports_of(agent: str) -> list[Path]:
    return list(_ROOT.glob(f"{agent}/*/*/normalized.json"))
