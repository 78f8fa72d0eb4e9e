"""What a fake keeps on disk: its conversations, and a journal of what it really did."""

import json
import os
import re
import time
from typing import Any

from nucleic.fake_clis.wire import new_id

_PROCESS = new_id()  # In a sandbox, every agent has the same pid.


def journal(event: str, **facts: Any) -> None:
    """Called before acting, so that a kill can never leave an act unrecorded."""
    if folder := os.environ.get("NUCLEIC_FAKE_JOURNAL"):
        pid = os.getpid()
        row = {"event": event, "pid": pid, "cwd": os.getcwd(), "time": time.time(), **facts}
        _append(os.path.join(folder, f"{pid}.ndjson"), row | {"process": _PROCESS})


class Conversation:
    """As with the real agents, it can be resumed only once it holds a prompt."""

    def __init__(self, agent: str, conversation_id: str | None = None) -> None:
        self.id = conversation_id or new_id()
        self.prompts: list[str] = []
        self.model_calls = 0
        self._path = os.path.expanduser(f"~/.nucleic-fake/{agent}/{self.id}.ndjson")

    @classmethod
    def resume(cls, agent: str, conversation_id: str) -> "Conversation | None":
        """None is a refusal. The result's id can differ from the one asked for."""
        switch = os.environ.get("NUCLEIC_FAKE_RESUME")
        if switch == "new_id":
            return cls(agent)
        if switch == "refuse" or not re.fullmatch(r"[\w-]+", conversation_id):
            return None
        conversation = cls(agent, conversation_id)
        conversation._load()
        return conversation if conversation.prompts else None

    def add_prompt(self, text: str) -> None:
        self.prompts.append(text)
        _append(self._path, {"prompt": text})

    def add_model_call(self) -> None:
        self.model_calls += 1
        _append(self._path, {"model_calls": self.model_calls})

    def _load(self) -> None:
        if not os.path.exists(self._path):
            return
        with open(self._path, "rb") as file:
            for line in file:
                try:
                    row = json.loads(line)
                except ValueError:
                    continue  # Torn by a kill.
                if "prompt" in row:
                    self.prompts.append(row["prompt"])
                else:
                    self.model_calls = row["model_calls"]


def _append(path: str, row: dict[str, Any]) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "ab", buffering=0) as file:
        file.write(json.dumps(row).encode() + b"\n")
