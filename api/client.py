"""`Client`. Each operation imports its module when first used, so that listing stays quick."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from nucleic.api import finding
from nucleic.api.context import Caller
from nucleic.api.results import Approval, Finding
from nucleic.core.info import ServiceStatus, Session
from nucleic.store import listing
from nucleic.store.home import Home, SessionFolder

if TYPE_CHECKING:
    from nucleic.api.following import Follower
    from nucleic.core.records import Record
    from nucleic.supervisor.results import LoginService


class Client:
    """Everything that the `nucleic` command can do. One client may be shared between threads.

    `session` is always a name or an id. A method that changes something starts the service if
    need be, and returns once the change is on disk. Failures raise `NucleicError`.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        env: Mapping[str, str] | None = None,
        on_notice: Callable[[str], None] | None = None,
    ) -> None:
        """`env` is what new sessions get. `on_notice` hears what a person should be told."""
        env = dict(os.environ if env is None else env)
        located = Home.locate(env) if home is None else Home.at(home)
        self._caller = Caller(located, env, on_notice or (lambda _text: None))

    def run(
        self,
        prompt: str,
        *,
        agent: str | None = None,
        name: str | None = None,
        group: str | None = None,
        repo: str | os.PathLike[str] | None = None,
        base: str | None = None,
        model: str | None = None,
        agent_args: Sequence[str] = (),
        resume_on_limit: bool = False,
        command_id: str | None = None,
    ) -> Session:
        """Returns once the worktree exists. Calls with one `command_id` make one session."""
        from nucleic.api import starting

        wish = starting.Wish(
            prompt=prompt,
            agent=agent,
            name=name,
            group=group,
            repo=repo,
            base=base,
            model=model,
            agent_args=agent_args,
            resume_on_limit=resume_on_limit,
        )
        return starting.run(self._caller, wish, command_id)

    def sessions(
        self,
        *,
        archived: bool = False,
        status: str | None = None,
        repo: str | os.PathLike[str] | None = None,
        group: str | None = None,
    ) -> list[Session]:
        """Those that need a person come first. Long texts are cut; `session` has them whole."""
        return finding.sessions(
            self._caller, archived=archived, status=status, repo=repo, group=group
        )

    def session(self, session: str, *, brief: bool = False) -> Session:
        """With `brief`, long texts are cut as in `sessions`, which is quicker."""
        if brief:
            return listing.session(self._caller.home, self._folder(session))
        from nucleic.api import reading

        return reading.session_in_full(self._caller, self._folder(session))

    def resolve(self, session: str, *, prefix: bool = False) -> str:
        """The session's id. With `prefix`, the start of a name or id will do if it is unique."""
        return finding.folder_of(self._caller, session, prefix=prefix).id

    def events(self, session: str, *, since: int = 0, last: int | None = None) -> Iterator[Record]:
        """The stored events after seq `since`; at most the `last` ones."""
        from nucleic.api import reading

        folder = self._folder(session)
        return reading.events(folder, reading.start_after(folder, since, last))

    def follow(self, session: str, *, since: int = 0, last: int | None = None) -> Follower:
        """As `events`, and then each new one as it comes."""
        from nucleic.api import following, reading

        folder = self._folder(session)
        return following.follow(self._caller, folder, reading.start_after(folder, since, last))

    def reply(self, session: str) -> str | None:
        """What the agent said in its latest turn, after its last tool call."""
        from nucleic.api import reading

        return reading.reply(self._folder(session))

    def wait(
        self,
        *sessions: str,
        first: bool = False,
        through_approvals: bool = False,
        timeout_s: float | None = None,
    ) -> list[Session]:
        """Until all of them (or the `first`) need a person or have ended. Returns those."""
        from nucleic.api import waiting

        folders = [self._folder(session) for session in sessions]
        return waiting.wait(
            self._caller,
            folders,
            first=first,
            through_approvals=through_approvals,
            timeout_s=timeout_s,
        )

    def send(
        self,
        session: str,
        text: str,
        *,
        delivery: Literal["queue", "steer", "interrupt"] = "queue",
        command_id: str | None = None,
    ) -> Session:
        """Calls with one `command_id` send one prompt."""
        from nucleic.api import steering

        return steering.send(self._caller, self._folder(session), text, delivery, command_id)

    def interrupt(self, session: str) -> Session:
        """Ends the turn, and holds the queue until the next `send` or `resume`."""
        from nucleic.api import steering

        return steering.interrupt(self._caller, self._folder(session))

    def kill(self, session: str) -> Session:
        """Ends the session's processes. Its worktree, queue and conversation are kept."""
        from nucleic.api import steering

        return steering.kill(self._caller, self._folder(session))

    def resume(self, session: str) -> Session:
        """Goes on with what was cut off, then with the queue. Otherwise it changes nothing."""
        from nucleic.api import steering

        return steering.resume(self._caller, self._folder(session))

    def approvals(self, session: str | None = None) -> list[Approval]:
        from nucleic.api import deciding

        everyone = session is None
        folders = self._caller.home.session_folders() if everyone else [self._folder(session or "")]
        return deciding.approvals(self._caller, folders)

    def approve(self, approval: str, *, input: dict[str, Any] | None = None) -> None:
        """The first answer wins. A later one raises with the code `already_answered`."""
        from nucleic.api import deciding

        deciding.decide(self._caller, approval, allow=True, input=input)

    def deny(self, approval: str, *, message: str | None = None, stop: bool = False) -> None:
        from nucleic.api import deciding

        deciding.decide(self._caller, approval, allow=False, message=message, stop=stop)

    def answer(self, approval: str, *answers: str) -> None:
        """One answer for each of the request's questions."""
        from nucleic.api import deciding

        deciding.decide(self._caller, approval, allow=True, answers=answers)

    def service_status(self) -> ServiceStatus:
        from nucleic.supervisor import control

        return control.status(self._caller.home)

    def start_service(self) -> ServiceStatus:
        from nucleic.api import service

        service.start(self._caller)
        return self.service_status()

    def restart_service(self) -> ServiceStatus:
        """Replaces the supervisor and the broker. Turns run on."""
        from nucleic.api import service

        service.restart(self._caller)
        return self.service_status()

    def stop_service(self) -> ServiceStatus:
        """Stops the workers too. Sessions that were cut off stand as `interrupted`."""
        from nucleic.supervisor import control

        control.stop(self._caller.home, self._caller.env)
        return self.service_status()

    def run_service(self, on_ready: Callable[[], None] | None = None) -> None:
        """Makes this process the supervisor, until TERM or INT. Call it on the main thread."""
        from nucleic.api import service

        service.run(self._caller, on_ready or (lambda: None))

    def login_service(self) -> LoginService:
        """What `install_service` would write, and where. It changes nothing."""
        from nucleic.supervisor import installing

        return installing.preview(self._caller.home, self._caller.env)

    def install_service(self) -> LoginService:
        """Has systemd or launchd run the service, now and at each login. Turns run on."""
        from nucleic.api import service

        return service.install(self._caller)

    def uninstall_service(self) -> LoginService:
        """Turns run on, and so does the service if it was running."""
        from nucleic.supervisor import installing

        return installing.uninstall(self._caller.home, self._caller.env)

    def doctor(self) -> list[Finding]:
        """Checks the set-up and every session. It starts no service and mends nothing."""
        from nucleic.api import doctor

        return doctor.examine(self._caller)

    def _folder(self, session: str) -> SessionFolder:
        return finding.folder_of(self._caller, session)
