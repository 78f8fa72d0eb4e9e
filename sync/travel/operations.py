"""The operations of a `RemoteClient` that involve a repository of this machine."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

from nucleic.api import Client
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.model import Json
from nucleic.core.session.info import Session
from nucleic.operations.merge import queue
from nucleic.operations.merge.results import Fetched, MergeResult
from nucleic.operations.sessions.run_options import RunOptions
from nucleic.sync.travel import fetching, local_copy, records, sending
from nucleic.sync.travel.landing import RemoteMerge
from nucleic.sync.travel.records import Start, Travelled
from nucleic.sync.travel.sending import Sent, Source
from nucleic.sync.travel.transfers import Peer
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.removal import deletion

Forward = Callable[[str, Json], Any]

# The advice for these is about this machine's settings, so it must not be given `--host`.
_MENDED_HERE = ("untrusted_config", "check_missing")


@dataclass(frozen=True)
class TravelOperations:
    """Each public method takes the arguments of the operation with the same name."""

    client: Client
    peer: Peer
    forward: Forward  # It has the host perform an operation as it is.

    def run(self, arguments: Json) -> Session:
        options = RunOptions(**arguments)
        if options.repo is not None and options.local_repo is None and not options.send_ignored:
            session: Session = self.forward("run", arguments)
            return session
        if options.repo is not None or options.cluster:
            message = "--repo and --cluster name code that is on the host, so none is sent."
            raise NucleicError("usage", message, "leave one of them out", Exit.USAGE)
        caller, folder = self.peer.caller, options.local_repo
        source = self._source(folder, options.base, sends_ignored=options.send_ignored)
        return self.start(source, sending.options_for_host(caller, options, folder))

    def start(
        self, source: Source, options: RunOptions, once_sent: Callable[[], None] = lambda: None
    ) -> Session:
        sent, start = self._send(source, options.sandbox, options.check)
        once_sent()
        options, default = replace(options, repo=sent.repo, base=sent.base), RunOptions()
        # Defaults are left out, as older hosts may lack them.
        named = (each.name for each in fields(options))
        arguments = {n: v for n in named if (v := getattr(options, n)) != getattr(default, n)}
        session: Session = self.forward("run", arguments)
        self._confirm(source, start, session)
        return session

    def best_of(self, arguments: Json) -> Any:
        if arguments.get("repo") is not None:
            return self.forward("best_of", arguments)
        source = self._source(None, arguments.get("base"), sends_ignored=False)
        sent, start = self._send(source, arguments.get("sandbox"), arguments.get("check"))
        workflow = self.forward("best_of", arguments | {"repo": sent.repo, "base": sent.base})
        for session in self.forward("sessions", {"group": workflow.name}):
            if session.workflow == workflow.id:
                self._confirm(source, start, session)
        return workflow

    def fetch(self, arguments: Json) -> Fetched:
        if (travelled := self.travelled(arguments["session"])) is None:
            raise NucleicError(
                "not_travelled",
                f"Nothing was fetched, because its repository is on {self.peer.name}.",
                "merge it there, or push it with: nucleic pr SESSION",
                Exit.REFUSED,
            )
        return fetching.fetch(self.peer, travelled)

    def merge(self, arguments: Json) -> list[MergeResult]:
        sessions, report = arguments.get("sessions", ()), arguments.get("on_result")
        found = {id: self.travelled(id) for id in sessions}
        if not any(found.values()):
            results: list[MergeResult] = self.forward("merge", arguments)
            return results
        options = queue.MergeOptions(
            arguments.get("strategy", "squash"),
            arguments.get("into"),
            arguments.get("message"),
            arguments.get("dry_run", False),
            arguments.get("fix", False),
        )
        queue.check_options(options)
        results = []
        for id, travelled in found.items():
            if travelled is None:
                results += self.forward("merge", arguments | {"sessions": (id,)})
                continue
            result = RemoteMerge(self.client, self.peer, travelled, options).run()
            results.append(result if result.code in _MENDED_HERE else self.peer.worded(result))
            if report is not None:
                report(results[-1])
        return results

    def update(self, arguments: Json) -> Any:
        for session in arguments.get("sessions", ()):
            self._send_target(self.travelled(session))
        return self.forward("update", arguments)

    def check(self, arguments: Json) -> Any:
        self._send_target(self.travelled(arguments["session"]), with_settings=True)
        return self.forward("check", arguments)

    def pull_request(self, arguments: Json) -> Any:
        if self.travelled(arguments["session"]) is not None:
            raise NucleicError(
                "no_forge",
                f"{self.peer.name} has only a copy of the code, and no remote to push it to.",
                f"nucleic fetch {arguments['session']}, and then push that branch with git",
                Exit.REFUSED,
            )
        return self.forward("pull_request", arguments)

    def remove(self, arguments: Json) -> Any:
        try:
            travelled = self.travelled(arguments["session"])
        except NucleicError as error:
            if error.code not in ("bad_answer", "other_host"):
                raise
            travelled = None  # It can be removed there, but nothing here is touched for it.
        # The host then sees what was merged here with plain git, too.
        self._send_target(travelled)
        removal = self.forward("remove", arguments)
        if travelled is not None and arguments.get("purge"):
            with contextlib.suppress(NucleicError):
                deletion.delete_refs(
                    travelled.origin.git(self.peer.caller), Refs(travelled.session.id)
                )
            travelled.forget()
        return removal

    def travelled(self, session: str) -> Travelled | None:
        home = self.peer.caller.home
        if not (home.remote / "origins").is_dir():
            return None  # No code has ever been sent from here.
        local_copy.delete_abandoned(self.peer.caller)
        answer = self.forward("session", {"session": session, "brief": True})
        return records.travelled(self.peer, session, answer)

    def _send(self, source: Source, sandbox: bool | None, check: str | None) -> tuple[Sent, Start]:
        local_copy.delete_abandoned(self.peer.caller)
        sent = sending.send_source(self.peer, source)
        start = Start(
            host=self.peer.name,
            repo=source.origin.repo,
            commit=sent.commit,
            target=source.target or source.branch,
            is_sandboxed=bool(sandbox),
            check=check,
        )
        records.announce(self.peer.caller.home, source.origin, start)
        return sent, start

    def _confirm(self, source: Source, start: Start, session: Session) -> None:
        if session.sandbox:  # The host's own settings may have asked for it.
            start = start.model_copy(update={"is_sandboxed": True})
            records.announce(self.peer.caller.home, source.origin, start)
        records.confirm(self.peer, source.origin, start, session)

    def _source(self, folder: Any, base: str | None, *, sends_ignored: bool) -> Source:
        try:
            return sending.source_for(self.peer.caller, folder, base, sends_ignored=sends_ignored)
        except NucleicError as error:
            if error.code != "no_repository" or folder is not None:
                raise
            raise NucleicError(
                "needs_repo",
                "Nothing was done, because this folder is in no repository to send.",
                "cd to one, or name one on the host, as in: --repo '~/code/app'",
                Exit.USAGE,
            ) from None

    def _send_target(self, travelled: Travelled | None, *, with_settings: bool = False) -> None:
        if travelled is not None and os.path.isdir(travelled.origin.git_dir):
            target = travelled.session.target
            sending.send_branch(self.peer, travelled.origin, target, with_settings=with_settings)
