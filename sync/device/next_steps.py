"""Makes a host's advice fit to type on the device."""

import re

_ONLY_THERE = "service|open|report|notify|capture|pair|devices"
_OF_THE_DEVICE = "hosts|demo|completion|relay|gateway"
_COMMAND = re.compile(rf"(?<![\w/.-])nucleic (?!(?:{_ONLY_THERE}|{_OF_THE_DEVICE})\b)(?=[a-z])")


def aimed(advice: str, host: str) -> str:
    advice = _COMMAND.sub(f"nucleic --host {host} ", advice)
    is_for_there = re.search(rf"\bnucleic ({_ONLY_THERE})\b", advice) and "the host" not in advice
    return f"{advice} (on the host)" if is_for_there else advice
