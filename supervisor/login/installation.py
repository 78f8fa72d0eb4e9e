"""Records whether a home's service is installed. Without a record, no login manager is used.

The record says where the unit file is, because a shell and cron could look in different places.
"""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from nucleic.store.files import replace_file
from nucleic.store.home import Home
from nucleic.store.runtime import home_key
from nucleic.supervisor.login.managers import MANAGERS, Manager


@dataclass(frozen=True)
class Installation:
    manager: Manager
    python: str  # The Python executable that the unit runs.

    @classmethod
    def of(cls, home: Home, env: Mapping[str, str]) -> Self | None:
        try:
            record = json.loads(record_file(home).read_bytes())
            manager = MANAGERS[record["manager"]](home_key(home), env, Path(record["file"]))
            python = os.fspath(record["python"])
        except (OSError, KeyError, TypeError, ValueError):
            return None
        # A copied or moved home must not start, stop or remove the original's unit.
        return cls(manager, python) if manager.file.name == manager.usual_file().name else None

    @property
    def fault(self) -> str | None:
        """Why the manager could not start the service, if that can be known without trying."""
        if not os.path.isfile(self.manager.file):
            return f"its file {self.manager.file} is gone"
        if not os.access(self.python, os.X_OK):
            return f"it runs {self.python}, which is gone"
        return None

    def save(self, home: Home) -> None:
        manager = self.manager
        record = {"manager": manager.name, "file": str(manager.file), "python": self.python}
        replace_file(record_file(home), json.dumps(record).encode(), durable=True)


def record_file(home: Home) -> Path:
    return home.root / "login.json"
