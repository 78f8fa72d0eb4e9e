"""The files that Claude Code keeps for this conversation: its plan, and long or late output."""

import posixpath
import re
from collections import deque
from collections.abc import Mapping

from nucleic.adapters import fields
from nucleic.core.model import Json
from nucleic.core.transcript.calls import Action

FOLDER = ".claude"  # In the home, unless a variable moves it.

_OUTPUTS_MAX = 1_000
_PLAN_NAME = re.compile(r"[\w-]+\.md")


def config_folder(env: Mapping[str, str]) -> str:
    return env.get("CLAUDE_CONFIG_DIR") or posixpath.join(env.get("HOME", ""), FOLDER)


class OwnFiles:
    """Recognises Claude's own files by exact path.

    Any other spelling counts as an ordinary file.
    """

    def __init__(self) -> None:
        self.folder: str | None = None  # Claude's config folder.
        self.planning = False
        self._plan: str | None = None
        self._outputs: deque[str] = deque(maxlen=_OUTPUTS_MAX)

    def note_output(self, path: object) -> None:
        if isinstance(path, str):
            self._outputs.append(path)

    def note_result(self, message: Json, text: str) -> None:
        details = fields.mapping(message.get("tool_use_result"))
        # Only the details of a Bash call surely come from Claude itself.
        if "stdout" not in details:
            return
        self.note_output(details.get("persistedOutputPath"))
        task = fields.text(details.get("backgroundTaskId"))
        if task and not (details["stdout"] or details.get("stderr")):
            ending = f"/{message.get('session_id')}/tasks/{task}.output"
            words = (word.rstrip(".") for word in text.split())
            self.note_output(next((word for word in words if word.endswith(ending)), None))

    def judged(self, action: Action) -> Action:
        """Returns the action, changed to `internal` if it touches only one of these files."""
        if len(action.paths) != 1:
            return action
        [path] = action.paths
        if action.verb == "edit" and self._plan is None and self._could_be_plan(path):
            self._plan = path  # Claude names its plan file to its model, and not to us.
        is_own = path == self._plan or (action.verb == "read" and path in self._outputs)
        return Action(verb="internal", diff=action.diff) if is_own else action

    def _could_be_plan(self, path: str) -> bool:
        folder, name = posixpath.split(path)
        in_place = self.folder is not None and folder == posixpath.join(self.folder, "plans")
        return self.planning and in_place and _PLAN_NAME.fullmatch(name) is not None
