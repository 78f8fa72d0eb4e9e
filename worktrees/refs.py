"""Names a session's private refs. They are not branches, and are neither pushed nor fetched."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Refs:
    session_id: str

    @property
    def root(self) -> str:
        return f"refs/nucleic/{self.session_id}"

    @property
    def latest(self) -> str:
        """The last checkpoint. A checkpoint's parents are the previous checkpoint and HEAD."""
        return f"{self.root}/latest"

    def turn(self, number: int) -> str:
        """The ref of the checkpoint after that turn. Turn 0 is the set-up."""
        return f"{self.root}/turn/{number}"

    @property
    def before_rewind(self) -> str:
        return f"{self.root}/before-rewind"

    def rewinding(self, turns: int) -> str:
        """The destination of a rewind that is not yet done. A later turn makes the ref obsolete."""
        return f"{self.root}/rewinding/{turns}"

    @property
    def updating(self) -> str:
        """Holds the objects of an update that is under way, so that git does not prune them."""
        return f"{self.root}/updating"

    @property
    def updated(self) -> str:
        """The commit of the target that `update` last brought in."""
        return f"{self.root}/updated"

    @property
    def base_replaced(self) -> str:
        """This ref exists once an update has replaced the base with a rewritten target."""
        return f"{self.root}/base-replaced"

    @property
    def landings(self) -> str:
        return f"{self.root}/landed"

    def landing(self, result: str) -> str:
        """Points to the session's commit whose work went into the commit `result`."""
        return f"{self.landings}/{result}"

    def landed_on(self, result: str, branch: str) -> str:
        """This ref exists if that landing was made on that branch."""
        return f"{self.root}/landed-on/{result}/{branch}"

    @property
    def reviewed(self) -> str:
        """Keeps the files that a reviewer is given, until the reviewer's own branch holds them."""
        return f"{self.root}/reviewed"

    @property
    def travelled(self) -> str:
        """The work as it last went from its host to the machine that sent the code."""
        return f"{self.root}/travelled"

    @property
    def fetched(self) -> str:
        """Where `fetch` last put the session's local branch."""
        return f"{self.root}/fetched"

    @property
    def pushed(self) -> str:
        """The ref of the commit that `pr` last pushed."""
        return f"{self.root}/pushed"

    @property
    def side_work(self) -> str:
        """Holds what a sandbox's stashes and other branches need, so that git keeps it."""
        return f"{self.root}/side-work"

    @property
    def rescue(self) -> str:
        return f"{self.root}/rescue"
