"""Installing needs no compiler on an Intel Mac."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parents[2]
PINS = (ROOT / "constraints.txt").read_text().splitlines()
REQUIRED = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]


def allows(lines, version, platform, machine):
    where = {"sys_platform": platform, "platform_machine": machine}
    return all(
        each.specifier.contains(version)
        for each in map(Requirement, lines)
        if each.name == "cryptography" and (each.marker is None or each.marker.evaluate(where))
    )


@pytest.mark.parametrize("lines", [PINS, REQUIRED], ids=["constraints", "pyproject"])
def test_an_intel_mac_gets_the_last_cryptography_with_a_wheel(lines):
    assert allows(lines, "48.0.1", "darwin", "x86_64")
    assert not allows(lines, "49.0.0", "darwin", "x86_64")


def test_other_machines_are_not_held_back():
    assert allows(REQUIRED, "51.0.1", "darwin", "arm64")
    assert allows(REQUIRED, "51.0.1", "linux", "x86_64")


def test_pinning_again_keeps_the_exception():
    frozen = "".join(f"{pin.partition(';')[0]}\n" for pin in PINS if '== "darwin"' not in pin)
    script = [sys.executable, ROOT / "scripts" / "pin_for_intel_macs.py"]
    assert subprocess.check_output(script, input=frozen, text=True).splitlines() == PINS
