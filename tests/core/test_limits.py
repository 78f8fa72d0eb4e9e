import re
from pathlib import Path

from nucleic.core import limits

DOC = Path(__file__).resolve().parents[2] / "docs/reference/reliability.md"
UNITS = {"": 1, "KiB": limits.KIB, "MiB": limits.MIB, "GiB": limits.KIB * limits.MIB}


def test_every_bound_is_documented_with_its_value():
    rows = re.findall(r"^\| `([A-Z_]+)` \| ([\d,]+) ?(\w*) \|", DOC.read_text(), re.MULTILINE)
    documented = {name: int(number.replace(",", "")) * UNITS[unit] for name, number, unit in rows}
    named = {name: value for name, value in vars(limits).items() if name.isupper() and "_" in name}
    assert documented == named
