"""Lists the conversations that agents hold for a repository, and makes a session from one."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from nucleic.adapters.history import NativeTurn, Unreadable, usable
from nucleic.core import names
from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import NucleicError
from nucleic.core.session.info import Session
from nucleic.core.text.display import one_line, printable
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript import events as e
from nucleic.core.transcript.records import timestamp
from nucleic.core.transcript.values import ForkPoint
from nucleic.operations.caller import Caller
from nucleic.operations.configuration import all_agents, checked_config
from nucleic.operations.conversations import first_files, history_rows
from nucleic.operations.conversations.results import Conversation
from nucleic.operations.repositories.trust import checkout_at
from nucleic.operations.sessions import agents, creating, sandboxes, settings, starting
from nucleic.operations.sessions.attaching import Attached
from nucleic.operations.sessions.inquiry import inquiry
from nucleic.operations.sessions.run_options import RunOptions
from nucleic.processes.system import boot_id
from nucleic.store.sessions import listing
from nucleic.workers.runtime.carried_conversation import BLOB_NAME, packed
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs


def conversations(
    caller: Caller, repo: str | os.PathLike[str] | None, agent: str | None
) -> list[Conversation]:
    """Asks the named agent, or else all that are installed. The latest conversation is first."""
    config, folder = checked_config(caller.home), str(starting.start_folder(repo))
    checkouts, installed = _checkouts(caller, folder), []
    for name in [agent] if agent else all_agents(config):
        with contextlib.suppress(*() if agent else (NucleicError,)):
            installed.append(agents.prepare(caller, config, name, folder))
    with ThreadPoolExecutor() as pool:
        lists = pool.map(partial(_held_by, caller, checkouts, is_named=bool(agent)), installed)
        # Two agents in config.toml may share their files, and then the first one counts.
        found = {each.native_id: each for listed in reversed(list(lists)) for each in listed}
    for session in listing.current_sessions(caller.home):
        found.pop(session.native_id or "", None)  # It has no worktree, and so works in a checkout.
    return sorted(found.values(), key=lambda each: each.updated_at or "", reverse=True)


def import_conversation(caller: Caller, native_id: str, options: RunOptions) -> Session:
    create = partial(_create, caller, native_id, options)
    return creating.start_once(caller, options.command_id, create)


def _create(caller: Caller, native_id: str, options: RunOptions, command_id: str) -> None:
    starting.check_options(options)
    config = checked_config(caller.home)
    source = _find(conversations(caller, options.repo, options.agent), native_id)
    folder = next(
        path for path in (Path(source.folder), *Path(source.folder).parents) if os.path.isdir(path)
    )
    git = Git(str(folder), caller.env)
    place, scripts, _ = starting.place_for(caller, git, replace(options, base="HEAD"))
    agent = agents.prepare(caller, config, source.agent, git.cwd, (), options.model)
    agents.require_usable(caller, agent, plan=False)
    turns = _turns(agent, source)
    is_sandboxed = sandboxes.chosen(caller, config, options.sandbox, has_worktree=True)
    mode = settings.starting_mode(caller, options.approve, config.approve, place, ())
    sandboxes.check_mode(mode, is_sandboxed=is_sandboxed)
    draft = e.SessionStarted(
        name=options.name or names.slug(source.title),
        name_was_typed=bool(options.name),
        group=options.group,
        budget=config.budget.session,
        agent=agent.spec,
        place=place,
        boot_id=boot_id(),
        approve=mode,
        sandbox=is_sandboxed,
        scripts=scripts,
    )
    end, refs = turns[-1].end, Refs(names.session_id(command_id))
    carried = _carried(agent, source) if is_sandboxed and end else {}
    end = None if is_sandboxed and not carried else end
    root = Git.at_root(git.run("rev-parse", "--show-toplevel"), caller.env)
    with first_files.dropped_if_refused(git, refs):
        work = first_files.keep_present(caller, root, place.git_dir, refs)
        inherited = e.HistoryInherited(
            source="import",
            turn=len(turns),
            folder=root.cwd,
            head=work.head,
            files=work.commit,
            conversation=ForkPoint(native_id=source.native_id, position=end) if end else None,
        )
        how = "goes on with its own copy of it" if end else "cannot copy it, and is given a summary"
        text = f"Imported conversation {source.native_id}. {source.agent} {how}."
        history = [*history_rows.imported(turns), inherited, e.Notice(code="imported", text=text)]
        creating.store(caller, command_id, draft, [agent], "", Attached(blobs=carried), history)
    caller.notify(text)


def _checkouts(caller: Caller, folder: str) -> list[str]:
    """Lists the repository's checkouts, without the worktrees of sessions."""
    git = Git.of_repository(checkout_at(caller, folder)[0].git_dir, caller.env)
    entries = git.run("worktree", "list", "--porcelain", "-z").split("\0\0")
    paths = (e.removeprefix("worktree ").split("\0") for e in entries if e)
    return [
        path
        for path, *facts in paths
        if "bare" not in facts and os.path.isdir(path) and not _is_of_a_session(caller, path)
    ]


def _is_of_a_session(caller: Caller, path: str) -> bool:
    return any(map(Path(path).is_relative_to, caller.home.worktree_folders))


def _held_by(
    caller: Caller, checkouts: list[str], agent: agents.Prepared, *, is_named: bool
) -> list[Conversation]:
    name = agent.spec.name
    try:
        with inquiry(agent.adapter, agent.env) as access:
            history = agent.adapter.history(access)
            if history is None and is_named:
                raise Unreadable("the agent offers no such list")
            listed = usable(history.listed(checkouts)) if history else []
    except Unreadable as error:
        message = f"The conversations of {name} cannot be listed, because {error}."
        if is_named:
            raise NucleicError("unsupported", message, Advice(NextCommand("doctor"))) from None
        caller.notify(message)
        return []
    return [
        Conversation(
            native_id=well_formed(each.native_id),
            agent=name,
            title=one_line(printable(each.title)),
            updated_at=timestamp(each.updated_at) if each.updated_at else None,
            folder=each.folder,
        )
        for each in listed
        if _is_in(checkouts, each.folder) and not _is_of_a_session(caller, each.folder)
    ]


def _is_in(checkouts: list[str], folder: str) -> bool:
    """A repository that lies inside a checkout is another repository."""
    path = Path(os.path.realpath(folder))
    root = next((each for each in (path, *path.parents) if os.path.exists(each / ".git")), None)
    return root is not None and str(root) in map(os.path.realpath, checkouts)


def _find(listed: list[Conversation], native_id: str) -> Conversation:
    exact = [each for each in listed if each.native_id == native_id]
    found = exact or [each for each in listed if native_id and each.native_id.startswith(native_id)]
    if len(found) == 1:
        return found[0]
    cause = "is the start of several ids" if found else "names no conversation of this repository"
    raise NucleicError(
        "unknown_conversation",
        f"Nothing was imported, because {native_id[:100]!r} {cause}.",
        Advice("list them, in the repository where it was held, with: ", NextCommand("import")),
    )


def _turns(agent: agents.Prepared, source: Conversation) -> list[NativeTurn]:
    try:
        with inquiry(agent.adapter, agent.env) as access:
            history = agent.adapter.history(access)
            turns = history.turns(source.native_id, source.folder) if history else []
        if not any(turn.prompt for turn in turns):
            raise Unreadable("it holds no prompt")
    except Unreadable as error:
        raise NucleicError(
            "damaged_conversation",
            f"Nothing was imported, because {source.native_id} cannot be read: {error}.",
            f"see whether {source.agent} itself can resume it, and then try again",
        ) from None
    return turns


def _carried(agent: agents.Prepared, source: Conversation) -> dict[str, bytes]:
    """Packs the conversation for a sandbox, which cannot see the agent's own folder."""
    with contextlib.suppress(Unreadable), inquiry(agent.adapter, agent.env) as access:
        if stored := agent.adapter.stored(access):
            return {BLOB_NAME: packed(stored.files(source.native_id, source.folder))}
    return {}
