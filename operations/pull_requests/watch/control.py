"""Starts, resumes and stops the watch on a session's pull request."""

from collections.abc import Sequence
from dataclasses import replace

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.session.info import Session
from nucleic.core.session.state import State
from nucleic.core.transcript.events import PullRequestWatched
from nucleic.core.workflows.entries import Entry, Resumed, Started
from nucleic.core.workflows.plan import Plan
from nucleic.core.workflows.watch import entries as e
from nucleic.core.workflows.watch import planning
from nucleic.operations.authorisation import calling_session
from nucleic.operations.caller import Caller
from nucleic.operations.configuration import checked_config
from nucleic.operations.merge.results import PullRequest
from nucleic.operations.pull_requests import creation, views
from nucleic.operations.pull_requests.gh import Gh
from nucleic.operations.pull_requests.gh_arguments import GhArguments
from nucleic.operations.session_lock import note
from nucleic.operations.sessions import steering
from nucleic.operations.sessions.environment import save_environment
from nucleic.operations.submission import new_command_id
from nucleic.operations.workflows.reading import wake_engine
from nucleic.processes.system import boot_id
from nucleic.store.home import SessionFolder
from nucleic.store.runtime import watch_environment_id
from nucleic.store.sessions import listing
from nucleic.store.transcript.loading import load
from nucleic.store.workflows.logs import WorkflowLog

_NO_TASKS = Plan(name="watch", tasks=())


def pull_request(
    caller: Caller,
    folder: SessionFolder,
    gh_args: Sequence[str],
    message: str | None,
    into: str | None,
    *,
    watch: bool,
) -> PullRequest:
    log, config = _log_of(caller, folder), checked_config(caller.home) if watch else None
    if watch:
        _require_watchable(caller, load(folder).state, GhArguments(gh_args))
    done = creation.pull_request(caller, folder, gh_args, message, into)
    if config is None:
        known = log.read().watch if log.path.exists() else None
        if known and known.withheld and not done.outcome.startswith("would_"):
            _record(caller, folder, log, e.PushedByUser())
        return done
    if done.url is None or not views.is_url(done.url):
        raise NucleicError(
            "gh_failed",
            f"{done.branch} was pushed, but gh named no pull request, so nothing is watched.",
            Advice("once it is open: ", NextCommand("pr", done.name, "--watch")),
        )
    opened = e.WatchOpened(
        session=folder.id,
        url=done.url,
        remote=done.remote,
        branch=done.branch,
        fixes_max=config.watch.max_fixes,
    )
    if not log.path.exists():
        log.create([Started(id=log.id, of_kind="watch", plan=_NO_TASKS, boot_id=boot_id())])
    _go_on(caller, folder, log, opened)
    return replace(done, watched=True)


def resume(caller: Caller, folder: SessionFolder, session: Session) -> Session:
    """Goes on after a pause, or after the cap if that is all that the session was resumed for."""
    log = _log_of(caller, folder)
    state = log.read() if log.path.exists() else None
    # An agent may resume a session, but only the user may let a watch spend again.
    if state is None or (watch := state.watch) is None or calling_session(caller) is not None:
        return session
    if watch.ending is None and state.is_paused(boot_id()):
        _go_on(caller, folder, log)
    elif watch.ending and watch.ending.cause == "cap" and planning.is_at_rest(session):
        _go_on(caller, folder, log, watch.opened)
    return listing.session(caller.home, folder)


def stop(caller: Caller, folder: SessionFolder) -> Session:
    """A turn that is under way goes on, but its work is not pushed."""
    log = _log_of(caller, folder)
    if not log.path.exists():
        name = load(folder).state.setup.name
        raise NucleicError(
            "not_watched",
            f"Nothing was stopped, because no pull request of {name} is watched.",
            Advice("start a watch with: ", NextCommand("pr", name, "--watch")),
            Exit.REFUSED,
        )
    _record(caller, folder, log, e.WatchEnded(cause="stopped"))
    return listing.session(caller.home, folder)


def _log_of(caller: Caller, folder: SessionFolder) -> WorkflowLog:
    return WorkflowLog(caller.home, planning.workflow_id(folder.id))


def _go_on(caller: Caller, folder: SessionFolder, log: WorkflowLog, *entries: Entry) -> None:
    save_environment(caller, watch_environment_id(folder.id), caller.env)
    steering.refresh_environment(caller, folder)
    resumed = Resumed(command_id=new_command_id(), boot_id=boot_id(), plan=_NO_TASKS)
    _record(caller, folder, log, *entries, resumed)


def _record(caller: Caller, folder: SessionFolder, log: WorkflowLog, *entries: Entry) -> None:
    """The engine would tell the session too, but only after this command has returned."""
    log.append(*entries)
    state, session = log.read(), load(folder).state
    if state.watch is not None:
        name, is_paused = session.setup.name, state.is_paused(boot_id())
        if (report := planning.report(state.watch, name, is_paused=is_paused)) != session.watch:
            note(caller, folder, PullRequestWatched(watch=report), new_command_id())
    wake_engine(caller, log.id)


def _require_watchable(caller: Caller, state: State, given: GhArguments) -> None:
    if given.is_on("dry-run") or given.is_on("web"):
        message = "--watch needs an open pull request, and --dry-run and --web open none."
        raise NucleicError("usage", message, "leave out one or the other", Exit.USAGE)
    if Gh.find(state.setup.place.repo, caller.env) is None:
        raise NucleicError(
            "gh_not_found",
            "Nothing was pushed, because --watch needs gh, which is not on your PATH.",
            "install gh (https://cli.github.com), and log in with: gh auth login",
        )
    if state.loop.is_on and (membership := state.setup.workflow):
        tasks = WorkflowLog(caller.home, membership.workflow).read().plan.tasks
        if any(task.lands for task in tasks):
            raise NucleicError(
                "lands_by_itself",
                f"Nothing was pushed, because {state.setup.name} lands its work after each turn, "
                "so a fix for its pull request would be merged too.",
                "leave out --watch",
                Exit.REFUSED,
            )
