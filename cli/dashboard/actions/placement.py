"""The fields of a new session that say where it runs, and where its code comes from."""

from typing import Any

from nucleic.api import NucleicError
from nucleic.cli.dashboard.actions.fields import Choice, Field
from nucleic.cli.dashboard.model.state import DashboardState
from nucleic.sync.pairing.hosts import LOCAL

_NO_YES = ("no", "yes")
_SENT, _THERE = "sent from here", "on the host"


class Placement:
    def __init__(self, state: DashboardState, repo: Field, host: Choice) -> None:
        self._repo, self._host = repo, host
        self._is_cluster_up = state.is_cluster_up()
        self._cluster = Choice("Cluster", _NO_YES, hint="let Nomad choose a node")
        self._cpu = Field("CPU", hint="in MHz; your default")
        self._memory = Field("Memory", hint="in MB; your default")
        self._constraints = Field("Constraints", hint="one on a line, such as meta.gpu = true")
        # The form opens with a path of the machine that it opens on.
        is_path_local = host.value == LOCAL and repo.typed is not None
        self._code = Choice("Code", (_SENT, _THERE), _SENT if is_path_local else _THERE)
        self._ignored = Choice("Send ignored", _NO_YES, hint="what .worktreeinclude names")

    @property
    def fields(self) -> list[Field]:
        if self._is_placed:
            return [self._cluster, self._cpu, self._memory, self._constraints, self._ignored]
        if self._host.value == LOCAL:
            return [self._cluster] * self._is_cluster_up
        return [self._code, *[self._ignored] * self._is_sent]

    @property
    def host_of_code(self) -> str:
        return LOCAL if self._is_sent else self._host.value

    def options(self) -> dict[str, Any]:
        """Only those in use, since a host with an older release refuses them."""
        given: dict[str, Any] = {"local_repo" if self._is_sent else "repo": self._repo.typed}
        if self._host.value != LOCAL and not self._is_sent and self._repo.typed is None:
            # Without a path, the client would send the code of the current folder.
            message = f"The field Repository needs a path on {self._host.value}."
            raise NucleicError("bad_argument", message, f"type one, or set Code to: {_SENT}")
        if self._is_placed:
            lines = [line.strip() for line in self._constraints.value.split("\n") if line.strip()]
            given |= {"cluster": True, "constraints": lines or None}
            given |= {
                "cpu": self._cpu.number(int, "500"),
                "memory": self._memory.number(int, "1024"),
            }
        if (self._is_placed or self._is_sent) and self._ignored.value == "yes":
            given["send_ignored"] = True
        return {name: value for name, value in given.items() if value is not None}

    @property
    def _is_placed(self) -> bool:
        return self._host.value == LOCAL and self._cluster.value == "yes"

    @property
    def _is_sent(self) -> bool:
        return self._host.value != LOCAL and self._code.value == _SENT
