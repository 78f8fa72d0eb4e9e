"""Git work for a session. It can be slow, so it has an actor of its own."""

from collections.abc import Callable

from nucleic.core.errors import NucleicError
from nucleic.core.events import SessionFailed, WorktreeReady
from nucleic.core.state import State
from nucleic.processes.actors import Mailbox
from nucleic.store.home import Home
from nucleic.workers.launching import session_environment
from nucleic.worktrees import creation


class Workspace:
    def __init__(
        self, home: Home, on_done: Callable[[WorktreeReady | SessionFailed], None]
    ) -> None:
        self._home = home
        self._on_done = on_done
        self._mailbox = Mailbox()

    def prepare(self, state: State) -> None:
        self._mailbox.post(lambda: self._on_done(self._create(state)))

    def _create(self, state: State) -> WorktreeReady | SessionFailed:
        try:
            env = session_environment(self._home, state.id)
            return WorktreeReady(admin_dir=creation.create(state.setup.place, env))
        except NucleicError as error:
            return SessionFailed(reason=error.message, fix=error.fix)
        except OSError as error:
            reason = f"Cannot make {state.setup.place.worktree}: {error.strerror}."
            return SessionFailed(reason=reason, fix="free some space, or mend the permissions")
