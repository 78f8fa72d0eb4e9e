"""The runtime folder, which holds sockets, slots and the sessions' environments.

It is under /tmp, because paths there are short enough for a socket, and because XDG_RUNTIME_DIR
does not outlast a logout. A link in the home records its location. Without the link, a login
service, a shell and cron could each derive a different path from their environments.
"""

import contextlib
import hashlib
import os
import shutil
import stat
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from nucleic.core.errors import NucleicError
from nucleic.store.files import protect_from_tmp_cleanup, replace_file
from nucleic.store.home import Home

# This is used in place of a session's id for the environment of remote commands.
GATEWAY = "of-gateway"
# The same for the environment that says where Nomad is, and holds its token.
CLUSTER = "of-cluster"

_SOCKET_PATH_BYTES_MAX = 103  # This is the limit on macOS. Linux allows 107.


@dataclass(frozen=True)
class Runtime:
    path: Path

    @classmethod
    def of(cls, home: Home, env: Mapping[str, str] = os.environ) -> Self:
        """Creates the folder if it is missing, and checks that only the user has access to it."""
        home.create()
        link = home.root / "runtime"
        name = f"nucleic-{os.getuid()}-{home_key(home)}"
        wanted = cls(Path(env.get("NUCLEIC_RUNTIME_DIR") or "/tmp").absolute() / name)
        try:
            if link.is_symlink() and not _still_applies(link.readlink(), name):
                link.unlink(missing_ok=True)
            if not link.is_symlink():
                wanted._prepare(link)
                with contextlib.suppress(FileExistsError):
                    link.symlink_to(wanted.path)
            runtime = cls(link.readlink())
            runtime._prepare(link)
        except OSError as error:
            raise _unusable(wanted.path, error.strerror or "", link) from None
        return runtime

    @property
    def commands_socket(self) -> Path:
        return self.path / "cmd"

    @property
    def publish_socket(self) -> Path:
        return self.path / "pub"

    @property
    def subscribe_socket(self) -> Path:
        return self.path / "sub"

    @property
    def command_server_socket(self) -> Path:
        return self.path / "cli"

    @property
    def slots(self) -> Path:
        return self.path / "slots"

    @property
    def setup_slots(self) -> Path:
        return self.path / "setup-slots"

    def environment_file(self, session_id: str) -> Path:
        return self.path / f"env-{session_id}"

    def save_environment(self, session_id: str, env: Mapping[str, str]) -> None:
        entries = (os.fsencode(f"{name}={value}") for name, value in env.items())
        replace_file(self.environment_file(session_id), b"\0".join(entries), durable=False)
        protect_from_tmp_cleanup(self.environment_file(session_id))

    def delete_environments(self, session_id: str) -> None:
        """Deletes the environments of all the session's agents, which may hold keys."""
        for path in (self.environment_file(session_id), *self.path.glob(f"env-{session_id}-*")):
            path.unlink(missing_ok=True)

    def protect_older_files(self) -> None:
        """Protects the environments and slots of an earlier version from the cleaning of /tmp."""
        for path in (*self.path.glob("env-*"), *self.slots.glob("*"), *self.setup_slots.glob("*")):
            protect_from_tmp_cleanup(path)

    def load_environment(self, session_id: str) -> dict[str, str] | None:
        try:
            entries = self.environment_file(session_id).read_bytes().split(b"\0")
        except FileNotFoundError:
            return None
        pairs = (os.fsdecode(entry).partition("=") for entry in entries if entry)
        return {name: value for name, _, value in pairs if name}

    def tidy(self) -> None:
        """Cleans the folder once nothing is running.

        The environments stay, so that each session can resume with its own.
        """
        of_broker = (self.commands_socket, self.publish_socket, self.subscribe_socket)
        for socket in (*of_broker, self.command_server_socket):
            socket.unlink(missing_ok=True)
        for slots in (self.slots, self.setup_slots):
            shutil.rmtree(slots, ignore_errors=True)
        with contextlib.suppress(OSError):
            self.path.rmdir()

    def _prepare(self, link: Path) -> None:
        if len(os.fsencode(self.commands_socket)) > _SOCKET_PATH_BYTES_MAX:
            raise _unusable(self.path, "the path is too long for a socket", link)
        self.path.mkdir(0o700, parents=True, exist_ok=True)
        status = self.path.lstat()
        if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid():
            raise _unusable(self.path, "it is not a folder that you own", link)
        if status.st_mode & 0o077:
            raise _unusable(self.path, "other users have access to it", link)


def home_key(home: Home) -> str:
    return hashlib.sha256(os.fsencode(home.root)).hexdigest()[:12]


def environment_id(session_id: str, agent: str, first_agent: str) -> str:
    """Names the saved environment of one of a session's agents.

    Each agent has its own, so that one account's variables never reach another.
    """
    digest = hashlib.sha256(agent.encode()).hexdigest()[:12]
    return session_id if agent == first_agent else f"{session_id}-{digest}"


def engine_environment_id(session_id: str) -> str:
    """Names the environment in which the engine checks, reviews and lands one session's work."""
    return f"{session_id}-engine"


def watch_environment_id(session_id: str) -> str:
    """Names the environment in which the engine reads and pushes to a session's pull request."""
    return f"{session_id}-watch"


def agent_marker(home: Home, session_id: str) -> str:
    """Returns the marker that tells this session's processes from all others, in any home."""
    return f"{home_key(home)}:{session_id}"


def _still_applies(recorded: Path, name: str) -> bool:
    """Whether the link belongs to this home. A copied or moved home needs its own sockets."""
    return recorded.name == name and recorded.parent.is_dir()


def _unusable(path: Path, cause: str, link: Path) -> NucleicError:
    return NucleicError(
        "runtime_unusable",
        f"Cannot keep Nucleic's sockets in {path}: {cause}.",
        f"remove that folder; or remove {link} and set NUCLEIC_RUNTIME_DIR to a short path",
    )
