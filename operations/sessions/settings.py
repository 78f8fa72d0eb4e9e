"""Checks and changes a session's settings, such as what it may do without asking."""

import contextlib
from collections.abc import Sequence

from nucleic.approvals.rules import claude_import
from nucleic.approvals.rules.rules_file import read_rules
from nucleic.approvals.session_policy import repository_of
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.risk import MODES, ON_ASKS, Mode, OnAsk
from nucleic.core.session.commands import Configure
from nucleic.core.session.info import Session
from nucleic.core.session.state import State
from nucleic.core.text.display import counted
from nucleic.core.transcript.events import Place
from nucleic.operations import authorisation
from nucleic.operations.caller import Caller
from nucleic.operations.sessions import sandboxes
from nucleic.operations.sessions.steering import submit_to_worker
from nucleic.operations.submission import new_command_id
from nucleic.store.home import SessionFolder
from nucleic.store.sessions import lineage
from nucleic.store.transcript.loading import load


def configure(
    caller: Caller,
    folder: SessionFolder,
    approve: Mode | None,
    on_ask: OnAsk | None,
    model: str | None,
    verbose: bool | None,
) -> Session:
    check_choices(approve, on_ask)
    state = load(folder).state
    sandboxes.check_mode(approve, is_sandboxed=state.setup.sandbox)
    if approve and MODES.index(approve) > MODES.index(widest := lineage.widest_mode(folder, state)):
        raise NucleicError(
            "mode_too_wide",
            f"{state.setup.name} was delegated, so its mode can be no wider than {widest}.",
            f"widen its parent's first: nucleic set {state.setup.parent} --approve {approve}",
            Exit.REFUSED,
        )
    if model is not None and not (model.isprintable() and 0 < len(model) <= 200):
        raise _bad_choice("--model", model, ["a model's name"])
    changes = Configure(approve=approve, on_ask=on_ask, model=model, verbose=verbose)
    session = submit_to_worker(caller, folder, changes)
    if approve is not None:
        _narrow_descendants(caller, folder, approve)
    return session


def _narrow_descendants(caller: Caller, folder: SessionFolder, mode: Mode) -> None:
    """This only makes them show their mode. The policy applies a parent's mode in any case."""
    for child, state in lineage.descendants(folder):
        if not state.archived and MODES.index(state.approve) > MODES.index(mode):
            with contextlib.suppress(NucleicError):
                submit_to_worker(caller, child, Configure(approve=mode), new_command_id())


def check_choices(approve: str | None, on_ask: str | None) -> None:
    for option, given, known in (("--approve", approve, MODES), ("--on-ask", on_ask, ON_ASKS)):
        if given is not None and given not in known:
            raise _bad_choice(option, given, known)


def starting_mode(
    caller: Caller,
    wanted: Mode | None,
    default: Mode,
    place: Place,
    agent_args: Sequence[str],
    *,
    is_sandboxed: bool = False,
    parent: State | None = None,
) -> Mode:
    """Chooses a new session's approval mode.

    A session that an agent starts gets no more rights than `parent`, the agent's own, has.
    """
    rules = read_rules(caller.home)  # Reading them also reports a broken file early.
    if parent is None:
        return wanted or default
    return authorisation.mode_for_child(
        parent, wanted, default, place, agent_args, rules, is_sandboxed=is_sandboxed
    )


def suggest_rule_import(caller: Caller, place: Place) -> None:
    """Suggests importing Claude Code's rules when the first session starts.

    Those rules do not apply under Nucleic until they are imported.
    """
    if caller.home.has_exactly_one_session() and not caller.home.rules_file.exists():
        with contextlib.suppress(NucleicError):
            sources = claude_import.sources(caller.env, repository_of(place.git_dir))
            if count := sum(1 for source in sources for _ in claude_import.entries(source)):
                caller.notify(
                    f"Claude Code's settings hold {counted(count, 'permission rule')}. "
                    "Nucleic keeps its own, for all agents; bring yours over with: "
                    "nucleic rules import claude"
                )


def _bad_choice(option: str, given: str, known: Sequence[str]) -> NucleicError:
    return NucleicError(
        "bad_choice",
        f"{given[:80]!r} is not a valid value for {option}.",
        f"give {' or '.join(known)}",
        Exit.USAGE,
    )
