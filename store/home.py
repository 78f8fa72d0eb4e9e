"""The paths of the files in the home and in a session's folder."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

from nucleic.core.errors import NucleicError

SESSION_ID = re.compile(r"[a-z0-9]{1,32}")
TERMINAL = "NUCLEIC_TERMINAL"  # This variable names the terminal in which a session rings the bell.
_OF_COPIES = "copies"
_FOLDERS_KEPT = 1024

# The files that are read for every session at once: see `SessionFolder.file`.
TRANSCRIPT = "transcript.ndjson"
SNAPSHOT = "state.json"
LOCK = "lock"
BLOBS = "blobs"
SEEN = "seen.json"
COMMENTS = "comments.json"
MARKS = "conflicts.json"
KILL_INTENT = "kill"


@dataclass(frozen=True)
class SessionFolder:
    id: str
    path: Path

    def file(self, name: str) -> str:
        """Gives a path as text. Making a `Path` takes longer than reading a small file does."""
        return f"{self.path}/{name}"

    @property
    def transcript(self) -> Path:
        return self.path / TRANSCRIPT

    @property
    def snapshot(self) -> Path:
        return self.path / SNAPSHOT

    @property
    def lock(self) -> Path:
        return self.path / LOCK

    @property
    def blobs(self) -> Path:
        return self.path / BLOBS

    @property
    def attachments(self) -> Path:
        return self.blobs / "attachments"

    @property
    def seen(self) -> Path:
        """Says how much of the session's work the user has looked at."""
        return self.path / SEEN

    @property
    def comments(self) -> Path:
        """Holds the comments on the session's diff that have not been sent yet."""
        return self.path / COMMENTS

    def output_of(self, script: str) -> Path:
        return self.path / f"output-{script}.log"

    @property
    def capture(self) -> Path:
        return self.path / "capture"

    @property
    def hold(self) -> Path:
        """A lock file. No turn starts while a command holds the lock."""
        return self.path / "hold"

    @property
    def ignored(self) -> Path:
        return self.path / "ignored.json"

    @property
    def marks(self) -> Path:
        return self.path / MARKS

    @property
    def marks_due(self) -> Path:
        """This file exists from a checkpoint until the conflict marks have been updated for it."""
        return self.path / "marks-due"

    @property
    def footprint(self) -> Path:
        return self.path / "footprint.json"

    @property
    def removing(self) -> Path:
        """This file exists while `rm` has more of an archived session to delete."""
        return self.path / "removing"

    @property
    def processes(self) -> Path:
        return self.path / "processes.json"

    @property
    def sandbox(self) -> Path:
        """Holds a sandboxed session's own home and temporary folder. The agent writes in those."""
        return self.path / "sandbox"

    @property
    def kill_intent(self) -> Path:
        return self.path / KILL_INTENT

    @property
    def home_root(self) -> Path:
        return self.path.parent.parent

    @property
    def log(self) -> Path:
        return self.home_root / "logs" / f"session-{self.id}.log"

    @property
    def ledger_cursor(self) -> Path:
        return self.path / "ledger.cursor"


@lru_cache(_FOLDERS_KEPT)  # A listing asks for each session's folder several times.
def _folder_in(sessions: Path, session_id: str) -> SessionFolder:
    if not SESSION_ID.fullmatch(session_id):
        raise ValueError("not a session id")
    return SessionFolder(session_id, sessions / session_id)


@dataclass(frozen=True)
class Home:
    root: Path
    config_file: Path

    @classmethod
    def at(cls, root: str | os.PathLike[str]) -> Self:
        resolved = Path(root).expanduser().resolve()
        return cls(resolved, resolved / "config.toml")

    @classmethod
    def locate(cls, env: Mapping[str, str]) -> Self:
        if chosen := env.get("NUCLEIC_HOME"):
            return cls.at(chosen)
        import platformdirs

        config_file = platformdirs.user_config_path("nucleic") / "config.toml"
        return cls(platformdirs.user_data_path("nucleic").resolve(), config_file)

    @classmethod
    def from_arguments(cls, arguments: list[str]) -> "Home":
        root, config_file, *kind = arguments
        return (CopiesHome if kind == [_OF_COPIES] else cls)(Path(root), Path(config_file))

    def as_arguments(self) -> list[str]:
        """Returns arguments that name the home, for our processes, which inherit no environment."""
        return [str(self.root), str(self.config_file)]

    @property
    def rules_file(self) -> Path:
        return self.root / "rules.toml"

    @property
    def trusted(self) -> Path:
        return self.root / "trusted"

    @cached_property
    def sessions(self) -> Path:
        return self.root / "sessions"

    @property
    def archived(self) -> Path:
        """Holds a marker file for each archived session: see `sessions/archive.py`."""
        return self.root / "archived"

    @property
    def index(self) -> Path:
        return self.root / "index.db"

    @property
    def changed_paths(self) -> Path:
        """Says which sessions change which paths: see `worktrees/review/footprints.py`."""
        return self.root / "changed-paths"

    @property
    def incoming(self) -> Path:
        """Holds what a session that is being created starts with: see `sessions/incoming.py`."""
        return self.root / "incoming"

    @property
    def search_index(self) -> Path:
        return self.root / "search.db"

    @property
    def repositories(self) -> Path:
        return self.root / "repositories"

    @property
    def worktrees(self) -> Path:
        """Where worktrees are made, unless this path has a space: see `work_root.py`."""
        return self.root / "worktrees"

    @property
    def work_link(self) -> Path:
        return self.root / "work"

    @property
    def roots(self) -> tuple[Path, ...]:
        """The home, and the folder outside it that holds its worktrees, if it has one."""
        try:
            return self.root, self.work_link.readlink()
        except OSError:
            return (self.root,)

    @property
    def worktree_folders(self) -> tuple[Path, ...]:
        return tuple(root / self.worktrees.name for root in self.roots)

    def worktrees_of(self, path: str) -> Path:
        """Returns the folder of worktrees that holds this path, or else the one in the home."""
        return next(filter(Path(path).is_relative_to, self.worktree_folders), self.worktrees)

    @property
    def workflows(self) -> Path:
        """Holds a log for each workflow: see `workflows/logs.py`."""
        return self.root / "workflows"

    @property
    def mirrors(self) -> Path:
        """Holds the repositories whose code other machines have sent here."""
        return self.root / "mirrors"

    @property
    def remote(self) -> Path:
        """Holds what is known of the code and the sessions that were sent to other machines."""
        return self.root / "remote"

    @property
    def rescued(self) -> Path:
        return self.root / "rescued"

    @property
    def merges(self) -> Path:
        return self.root / "merges"

    @property
    def landings(self) -> Path:
        """This folder is empty unless a merge is landing, or was killed while it landed."""
        return self.merges / "landings"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def failed_notifications(self) -> Path:
        """Holds a file for each channel whose latest notification failed, with the cause."""
        return self.root / "failed-notifications"

    @cached_property
    def metrics(self) -> Path:
        return self.root / "metrics"

    @property
    def usage(self) -> Path:
        return self.root / "usage"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def ledger(self) -> Path:
        return self.root / "ledger"

    @property
    def stderr_log(self) -> Path:
        """The file that takes the output of a Nucleic process until its own log is open."""
        return self.logs / "stderr.log"

    @property
    def supervisor_lock(self) -> Path:
        return self.root / "supervisor.lock"

    @property
    def broker_lock(self) -> Path:
        return self.root / "broker.lock"

    @property
    def gateway_lock(self) -> Path:
        return self.root / "gateway.lock"

    @property
    def engine_lock(self) -> Path:
        return self.root / "engine.lock"

    @property
    def cluster_lock(self) -> Path:
        return self.root / "cluster.lock"

    @property
    def sync(self) -> Path:
        return self.root / "sync"

    @property
    def push(self) -> Path:
        """It has a folder for each device that has subscribed to pushes."""
        return self.sync / "push"

    def session(self, session_id: str) -> SessionFolder:
        return _folder_in(self.sessions, session_id)

    def session_folders(self) -> list[SessionFolder]:
        return [self.session(name) for name in sorted(self.session_ids())]

    def current_folders(self) -> list[SessionFolder]:
        """The folders of the sessions that have no archive marker. This uses no index."""
        names = self._names_in_sessions() - self.archived_ids()
        return [self.session(name) for name in sorted(names) if SESSION_ID.fullmatch(name)]

    def session_ids(self) -> set[str]:
        return set(filter(SESSION_ID.fullmatch, self._names_in_sessions()))

    def has_exactly_one_session(self) -> bool:
        """Stops counting at the second session, so that it is quick even with a large archive."""
        with os.scandir(self.sessions) as entries:
            ids = (entry.name for entry in entries if SESSION_ID.fullmatch(entry.name))
            return next(ids, None) is not None and next(ids, None) is None

    def archived_ids(self) -> set[str]:
        try:
            return set(os.listdir(self.archived))
        except OSError:
            return set()

    def _names_in_sessions(self) -> set[str]:
        try:
            return set(os.listdir(self.sessions))
        except FileNotFoundError:
            return set()
        except OSError as error:
            raise self._unusable(error) from None

    def create(self) -> None:
        try:
            self.root.mkdir(0o700, parents=True, exist_ok=True)
            for folder in (self.sessions, self.worktrees, self.logs):
                folder.mkdir(0o700, exist_ok=True)
        except OSError as error:
            raise self._unusable(error) from None

    def _unusable(self, error: OSError) -> NucleicError:
        return NucleicError(
            "home_unusable",
            f"Cannot use {self.root} as Nucleic's home: {error.strerror}.",
            "set NUCLEIC_HOME to a folder that you can write to",
        )


class CopiesHome(Home):
    """The same home, but its sessions are the short-lived copies of work from other machines.

    It shares the merge queues and the trust. No service knows these sessions.
    """

    @cached_property
    def sessions(self) -> Path:
        return self.root / "copies"

    @property
    def archived(self) -> Path:
        return self.sessions / ".archived"

    def as_arguments(self) -> list[str]:
        return [*super().as_arguments(), _OF_COPIES]
