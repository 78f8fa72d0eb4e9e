import io
import re

from nucleic.api import Approval
from nucleic.cli.output.screen import Screen


class Terminal(Screen):
    def __init__(self, width=80, colour=False):
        super().__init__(io.StringIO(), colour=colour)
        self.is_terminal = True
        self._width = width

    width = property(lambda self: self._width)
    height = 24


def pipe():
    return Screen(io.StringIO())


def without_colour(text):
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


def approval(**fields):
    plain = dict.fromkeys(("command", "cwd", "diff", "url", "plan", "reason"))
    plain |= {"id": "s-1", "session": "s", "session_name": "fix", "agent": "claude"}
    plain |= {"kind": "tool", "tool": "Bash", "risk": "unknown", "summary": "", "input": {}}
    plain |= {"options": [], "paths": [], "questions": [], "requested_at": ""}
    return Approval(**plain | fields)
