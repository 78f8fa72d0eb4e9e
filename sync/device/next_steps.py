"""Adds `--host NAME` to the commands that a host suggests, so they can be typed on the device."""

import re

from nucleic.core.advice import Advice, NextCommand, reworded

_ONLY_ON_THE_HOST = ("service", "open", "report", "notify", "capture", "pair", "devices")
_OF_THE_DEVICE = ("hosts", "demo", "completion", "relay", "gateway")
_IN_TEXT = re.compile(r"(?<![\w/.-])nucleic ([a-z]+)")


def for_host(advice: str, host: str) -> str:
    """Notices, stored text and older hosts give plain text, in which commands have to be found."""
    parts = advice if isinstance(advice, Advice) else _with_commands_found(advice)
    names = [part.words[0] for part in parts.parts if isinstance(part, NextCommand)]
    is_typed_there = any(name in _ONLY_ON_THE_HOST for name in names) and "the host" not in advice

    def on_host(command: NextCommand) -> NextCommand:
        takes_host = command.words[0] not in (*_ONLY_ON_THE_HOST, *_OF_THE_DEVICE)
        return NextCommand(*command.words, host=host) if takes_host else command

    return Advice(reworded(parts, on_host), " (on the host)" if is_typed_there else "")


def _with_commands_found(text: str) -> Advice:
    """Only each command's name is known. Its arguments stay in the text that follows."""
    pieces = _IN_TEXT.split(text)
    return Advice(*(NextCommand(p) if index % 2 else p for index, p in enumerate(pieces)))
