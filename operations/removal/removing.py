"""Removes a session without losing its work.

The steps are to check for unsaved work, stop the session, check again, rescue the work, run the
teardown, archive the session and delete its files. Nothing is deleted until the session is
archived. From then on the file `removing` says that there is more to delete, and stops a new
session from taking the name, folder or branch.
"""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace

from nucleic.core.advice import Advice, NextCommand
from nucleic.core.errors import NucleicError
from nucleic.core.session.info import LACKS_FILES, Session
from nucleic.core.session.state import State
from nucleic.core.transcript.events import (
    PromptQueued,
    PromptsCancelled,
    ScriptOutput,
    SessionArchived,
)
from nucleic.operations.caller import Caller
from nucleic.operations.diagnostics.metrics import count_archived
from nucleic.operations.merge.outcome_log import log_refused_removal
from nucleic.operations.merge.outcomes import reconcile_landings
from nucleic.operations.progress import announced
from nucleic.operations.removal import purging, refusals, restore_intent, workflow_records
from nucleic.operations.removal.results import Removal
from nucleic.operations.session_lock import held, note, require_not_busy
from nucleic.operations.sessions import steering
from nucleic.processes import tree
from nucleic.processes.launcher import script_spec
from nucleic.processes.scripts import run_script
from nucleic.store import placed
from nucleic.store.files import sync_folder
from nucleic.store.home import SessionFolder
from nucleic.store.runtime import Runtime, agent_marker
from nucleic.store.sessions import archive, listing
from nucleic.store.transcript.loading import load
from nucleic.store.transcript.reader import record_at
from nucleic.workers.runtime import sandboxing
from nucleic.workers.runtime.launch import session_environment_from
from nucleic.worktrees import history, objects
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.removal import deletion, rescue, unsaved_work
from nucleic.worktrees.removal.unsaved_work import UnsavedWork
from nucleic.worktrees.review import footprints
from nucleic.worktrees.setup import creation


def remove(
    caller: Caller, folder: SessionFolder, *, force: bool, purge: bool, only_landed: bool
) -> Removal:
    reconcile_landings(caller)
    session = listing.session(caller.home, folder)
    with _logged(folder), _explained(session):
        if session.health == "damaged":
            if not force:
                raise refusals.damaged(session)
            stop(caller, folder, session.name)
            if purge:
                _purge_copies(caller, session)
            return purging.remove_damaged(caller, folder, session, purge=purge)
        if force and session.health == "unresponsive":
            stop(caller, folder, session.name)  # Otherwise `held` might wait for its checkpoint.
        with held(caller, folder, "rm") as state:
            restore_intent.settle(caller, folder, state)
            removal = _Remover(caller, folder, state, force).run(only_landed=only_landed)
            if not purge:
                return removal
            _purge_copies(caller, session)
            return purging.purge(caller, folder, removal)


def _purge_copies(caller: Caller, session: Session) -> None:
    """This comes before the session's own record goes, so that a retry can still find them."""
    for reviewer in workflow_records.reviewers(caller.home, session):
        remove(caller, reviewer, force=True, purge=True, only_landed=False)
    workflow_records.forget(caller, session)


def landed(caller: Caller) -> list[Session]:
    """Lists the idle sessions whose work has all landed, and those whose removal was cut off."""
    reconcile_landings(caller)
    found = []
    for session in sorted(listing.current_sessions(caller.home), key=lambda s: s.created_at or ""):
        folder = caller.home.session(session.id)
        if session.status == "archived":
            found += [session] if folder.removing.exists() else []
        elif (
            session.health in ("ok", *LACKS_FILES)
            and not session.busy
            and session.status != "waiting"
        ):
            try:
                remover = _Remover(caller, folder, load(folder).state, force=False)
                found += [session] if remover.has_landed() else []
            except (NucleicError, OSError) as error:
                cause = refusals.cause_of(error)
                caller.notify(f"{session.name} is kept, because it cannot be checked: {cause}")
    # Each node looks again before it removes one, so a stale record loses no work.
    on_cluster = placed.shown(caller.home, placed.current(caller.home))
    for session in (s for s in on_cluster if s.landed and not s.busy and s.status != "waiting"):
        if session.health == "ok":
            found.append(session)
        else:
            caller.notify(f"{session.name} is kept, because it cannot be checked: {session.reason}")
    return found


def stop(caller: Caller, folder: SessionFolder, name: str) -> None:
    steering.kill(caller, folder)
    if alive := tree.members(agent_marker(caller.home, folder.id)):
        raise refusals.still_alive(name, alive)


@contextlib.contextmanager
def _logged(folder: SessionFolder) -> Iterator[None]:
    try:
        yield
    except NucleicError as error:
        log_refused_removal(folder, error)
        raise


@contextlib.contextmanager
def _explained(session: Session) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise NucleicError(
            "removal_failed",
            f"The removal of {session.name} did not finish: {refusals.cause_of(error)}",
            Advice(
                "free some space or correct the permissions, then: ", NextCommand("rm", session.id)
            ),
        ) from None


class _Remover:
    def __init__(self, caller: Caller, folder: SessionFolder, state: State, force: bool) -> None:
        self._caller, self._folder, self._state = caller, folder, state
        # An interrupted removal was allowed already, so it rescues what it finds and never refuses.
        self._force = force or state.archived is not None
        self._name, self._place, self._refs = state.setup.name, state.setup.place, Refs(state.id)
        self._git = deletion.repository_git(self._place, caller.env)
        self._unlanded = state.archived.unlanded if state.archived else ()
        self._was_absent = False
        self._cancelled: list[str] = []
        self._rescued = caller.home.rescued / state.id
        self._has_worktree = not self._place.in_place and state.admin_dir is not None

    def run(self, *, only_landed: bool) -> Removal:
        if self._state.archived is None:
            self._archive(self._stop(only_landed=only_landed))
        elif self._folder.removing.exists() and self._is_untouched():
            self._archive(self._rescue_late_changes(self._state.archived))
        described = self._described()
        if not self._folder.removing.exists():
            return described
        with announced(self._caller, f"{self._name}: deleting its worktree."):
            return self._delete(described)

    def has_landed(self) -> bool:
        if not self._has_worktree:
            return False
        with objects.quarantined(self._git) as git:
            found = unsaved_work.survey(git, self._refs, self._place, self._folder.ignored)
            return unsaved_work.has_landed(git, self._refs, self._place, found)

    def _survey(self, *, keeps_objects: bool) -> UnsavedWork | None:
        if not self._has_worktree:
            return None
        with (
            announced(self._caller, f"{self._name}: looking for work that would be lost."),
            contextlib.nullcontext(self._git)
            if keeps_objects
            else objects.quarantined(self._git) as git,
        ):
            return unsaved_work.survey(git, self._refs, self._place, self._folder.ignored)

    def _stop(self, *, only_landed: bool) -> SessionArchived:
        if only_landed or (self._state.background and not self._force):
            require_not_busy(self._state, "removed")
        if not self._force:
            self._check_unsaved(
                keeps_objects=False
            )  # If this refuses, the session has not been disturbed.
        if only_landed and not self.has_landed():
            raise refusals.not_landed(self._name)
        stop(self._caller, self._folder, self._name)
        self._state = load(self._folder).state
        self._has_worktree = not self._place.in_place and self._state.admin_dir is not None
        found = self._check_unsaved()
        event = self._rescue(found)  # Rescue before the teardown, which may delete files.
        script = self._state.setup.scripts.teardown
        if script and self._has_worktree and os.path.isdir(self._place.worktree):
            self._tear_down(script)
            event = self._rescue_late_changes(event)
        if queued := tuple(prompt.seq for prompt in self._state.queue):
            cancelled = PromptsCancelled(prompts=queued, reason="the session was removed")
            note(self._caller, self._folder, cancelled)
            self._cancelled = _texts(self._folder, queued)
        return event

    def _rescue_late_changes(self, event: SessionArchived) -> SessionArchived:
        """Rescues files written since the last check. It is too late to refuse because of them."""
        self._force = True
        found = None if event.keeps_worktree else self._check_unsaved()
        if found is None:
            return event.model_copy(update={"keeps_worktree": True})
        return self._rescue(found)

    def _check_unsaved(self, *, keeps_objects: bool = True) -> UnsavedWork | None:
        """Finds the unsaved work and, unless the removal is forced, refuses if there is any.

        Returns None if the session has no worktree of its own, or if the removal is forced and git
        cannot read the worktree.
        """
        try:
            found = self._survey(keeps_objects=keeps_objects)
        except (NucleicError, OSError) as error:
            if self._force:
                cause = refusals.cause_of(error)
                self._caller.notify(f"The worktree of {self._name} cannot be checked: {cause}")
                return None
            raise refusals.unchecked(self._name, error) from None
        if found is not None and not self._force:
            if found.work is None:
                raise refusals.absent(self._name, self._place.worktree)
            if found.at_risk:
                raise refusals.work_at_risk(self._name, found)
        return found

    def _tear_down(self, script: str) -> None:
        caller, marker = self._caller, agent_marker(self._caller.home, self._state.id)
        saved = Runtime.of(caller.home, caller.env).load_environment(self._state.id)
        # The script has the agent's marker, so if we are killed, the next `rm` ends it too.
        env = session_environment_from(saved or caller.env, caller.home, self._state)
        spec = script_spec("teardown", script, self._place.worktree, env)
        gate_for = sandboxing.unasked(caller.home, self._state, caller.notify)
        ran = run_script(
            sandboxing.for_script(spec, self._state, gate_for),
            lambda text: note(caller, self._folder, ScriptOutput(script="teardown", text=text)),
            keep_in=self._folder.output_of("teardown"),
        )
        tree.end(marker)
        if ran.failure is not None:
            if not self._force:
                raise refusals.teardown_failed(self._name, ran)
            caller.notify(f"The teardown command of {self._name} {ran.failure}.")

    def _rescue(self, found: UnsavedWork | None) -> SessionArchived:
        if found is None:
            return SessionArchived(keeps_worktree=self._has_worktree)
        self._was_absent = found.work is None
        has_ref = rescue.keep_commits(self._git, self._refs, self._place, found)
        rescue.keep_files(self._git, self._place, found, self._rescued)
        self._unlanded = tuple(dict.fromkeys([*self._unlanded, *found.unlanded]))
        return SessionArchived(
            rescue_ref=self._refs.rescue if has_ref else None,
            rescue_folder=str(self._rescued) if self._rescued.exists() else None,
            unlanded=self._unlanded,
        )

    def _archive(self, event: SessionArchived) -> None:
        before, unsigned = self._state.archived, {"command_id": None}
        # Created directly, because a new writer would delete a temporary file.
        self._folder.removing.touch(0o600)
        sync_folder(self._folder.path)
        if before is None or event.model_copy(update=unsigned) != before.model_copy(
            update=unsigned
        ):
            note(self._caller, self._folder, event)
        self._state = replace(self._state, archived=event)

    def _is_untouched(self) -> bool:
        aside = deletion.aside(self._place, self._refs)
        return self._has_worktree and os.path.lexists(self._place.worktree) and not aside.exists()

    def _delete(self, kept: Removal) -> Removal:
        git, place, refs, archived = self._git, self._place, self._refs, self._state.archived
        assert archived is not None
        is_there = os.path.lexists(place.worktree)
        if archived.keeps_worktree or (self._was_absent and is_there):
            kept = replace(kept, kept_worktree=place.worktree if is_there else None)
        elif self._has_worktree:
            if not deletion.aside(place, refs).exists():
                deletion.set_aside(place, refs)
            deletion.dispose(git, refs, place, keep_branch=self._is_built_on())
        elif not place.in_place:
            creation.undo(git, place)
        has_repository = os.path.isdir(place.git_dir)
        if has_repository and not place.in_place and history.branch_tip(git, place.branch):
            kept = replace(kept, kept_branch=place.branch)
        if has_repository and not self._has_worktree:
            deletion.release(git, refs, place.git_dir)
        sandboxing.delete_caches(self._folder)
        runtime = Runtime.of(self._caller.home, self._caller.env)
        runtime.delete_environments(self._state.id)
        footprints.withdraw(self._caller.home, self._folder)
        self._folder.removing.unlink()
        archive.mark(self._caller.home, self._folder)
        count_archived(self._caller.home, self._folder)
        return kept

    def _is_built_on(self) -> bool:
        """Whether another session has this session's branch as its target."""
        return any(
            (s.repo, s.target) == (self._place.repo, self._place.branch) and s.status != "archived"
            for s in listing.current_sessions(self._caller.home)
        )

    def _described(self) -> Removal:
        archived = self._state.archived
        assert archived is not None
        command = rescue.restore_command(self._place, self._refs, self._rescued)
        return Removal(
            id=self._state.id,
            name=self._name,
            unlanded=purging.holds_unlanded_work(self._git, self._state),
            rescue_ref=archived.rescue_ref,
            rescue_folder=archived.rescue_folder,
            restore=command if archived.rescue_ref else None,
            cancelled_prompts=self._cancelled,
        )


def _texts(folder: SessionFolder, prompts: tuple[int, ...]) -> list[str]:
    events = (record_at(folder, seq).event for seq in prompts)
    return [
        each.text for each in events if isinstance(each, PromptQueued) and each.origin == "user"
    ]
