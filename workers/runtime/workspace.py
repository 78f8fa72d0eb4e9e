"""Runs a session's git commands and set-up. They can be slow, so they have their own actor."""

import contextlib
from collections.abc import Callable, Sequence

from nucleic.core.errors import NucleicError
from nucleic.core.session import briefs
from nucleic.core.session.state import State
from nucleic.core.session.status import describe
from nucleic.core.text.excerpts import output_command
from nucleic.core.text.jsonlines import well_formed
from nucleic.core.transcript import events as e
from nucleic.processes.actors import Mailbox
from nucleic.processes.launcher import script_spec
from nucleic.processes.scripts import run_script
from nucleic.processes.tree import MARKER
from nucleic.store.home import Home, SessionFolder
from nucleic.store.sessions.missing_folders import missing_files
from nucleic.store.transcript.reader import Reader, whole
from nucleic.workers.logic.ports import WorkspaceJob
from nucleic.workers.runtime import sandboxing
from nucleic.workers.runtime.conflict_marker import ConflictMarker
from nucleic.workers.runtime.denial_notices import explain_script
from nucleic.workers.runtime.gates import AskingGates
from nucleic.workers.runtime.launch import session_environment
from nucleic.worktrees import history, objects
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.removal import ignored_files
from nucleic.worktrees.sandboxed.inner_repository import Owner
from nucleic.worktrees.setup import creation
from nucleic.worktrees.setup.populate import populate_worktree
from nucleic.worktrees.snapshots import checkpoints, size_limits
from nucleic.worktrees.snapshots.capture import committed, snapshot


class Workspace:
    def __init__(
        self,
        home: Home,
        folder: SessionFolder,
        on_output: Callable[[e.ScriptOutput], None],
        on_done: Callable[[Sequence[e.Event]], None],
        on_marked: Callable[[], None],
        gates: AskingGates,
    ) -> None:
        self._home = home
        self._on_output = on_output
        self._on_done = on_done
        self._gates = gates
        self._mailbox = Mailbox()
        self._marker = ConflictMarker(home, folder, self._git, on_marked)

    @property
    def is_marking_conflicts(self) -> bool:
        return self._marker.is_busy

    def resume_marking_conflicts(self, state: State) -> None:
        self._marker.resume(state)

    def start(self, job: WorkspaceJob, state: State) -> None:
        self._mailbox.post(lambda: self._on_done(self._do(job, state)))

    def missing(self, state: State) -> NucleicError | None:
        return missing_files(describe(state), state.admin_dir)

    def _do(self, job: WorkspaceJob, state: State) -> list[e.Event]:
        if job == "checkpoint":
            return self._checkpoint(state)
        try:
            if job == "brief":
                return [self._brief(state)]
            return self._create(state) if job == "create" else self._set_up(state)
        except NucleicError as error:
            return [e.SessionFailed(reason=well_formed(error.message), fix=error.fix)]
        except OSError as error:
            reason = f"Cannot prepare {state.setup.place.worktree}: {error.strerror}."
            return [
                e.SessionFailed(reason=reason, fix="free some space, or correct the permissions")
            ]

    def _create(self, state: State) -> list[e.Event]:
        place, env = state.setup.place, session_environment(self._home, state)
        if place.in_place:
            admin_dir, warnings = (
                Git(place.worktree, env).run("rev-parse", "--absolute-git-dir"),
                [],
            )
        else:
            admin_dir = creation.create(place, env, state.inherited, Owner.of(self._home, state))
            warnings = populate_worktree(place.repo, place.worktree, env)
        notices = [_warning("worktree_incomplete", text) for text in warnings]
        is_checkout = state.inherited is None and not place.in_place
        is_fresh = is_checkout and not creation.may_run_hook(self._git(state), place.repo)
        first = [] if state.setup_due else self._checkpoint(state, is_fresh=is_fresh)
        return [e.WorktreeReady(admin_dir=admin_dir), *notices, *first]

    def _set_up(self, state: State) -> list[e.Event]:
        script, env = state.setup.scripts.setup or "", session_environment(self._home, state)
        spec = script_spec("setup", script, state.setup.place.worktree, env)
        with contextlib.closing(self._gates):
            confined = sandboxing.for_script(spec, state, self._gates.open)
            ran = run_script(
                confined,
                lambda text: self._on_output(e.ScriptOutput(script="setup", text=text)),
                keep_in=self._home.session(state.id).output_of("setup"),
            )
        finished = e.SetupFinished(exit_code=ran.code)
        if ran.failure is None:
            return [finished, *self._checkpoint(state, is_after_set_up=True)]
        last_output = ran.excerpt
        reason = f"Its setup command {ran.failure}" + (f": {last_output}" if last_output else ".")
        fix = f"fix the cause (all its output: {output_command(state.setup.name, 'setup')})"
        blocked = explain_script(confined, env, self._home, state, ran.tail)
        return [*blocked, e.SessionFailed(reason=reason, fix=fix), finished]

    def _brief(self, state: State) -> e.BriefWritten:
        try:
            git, place = self._git(state), state.setup.place
            with objects.writing(place.git_dir):
                work = snapshot(git, for_checkpoint=True)
            start = history.starting_point(git, Refs(state.id), place, work.commit)
            options = ("-r", "--patch-with-stat", "--stat=200", *history.PLAIN_DIFF)
            diff = well_formed(git.run("diff-tree", *options, start, work.tree))
        except NucleicError:
            diff = "They could not be read. See them with git."
        records = Reader(self._home.session(state.id)).read()
        whole_records = (whole(self._home.session(state.id), record) for record in records)
        return briefs.brief(state, whole_records, diff)

    def _git(self, state: State) -> Git:
        env = session_environment(self._home, state)
        del env[MARKER]  # Otherwise, ending the agent's processes would also end this git.
        return Git.at_root(state.setup.place.worktree, env)

    def _checkpoint(
        self, state: State, *, is_after_set_up: bool = False, is_fresh: bool = False
    ) -> list[e.Event]:
        """`is_fresh` says that the files are those of HEAD, so that they need not be read."""
        place, refs = state.setup.place, Refs(state.id)
        is_first = state.turns == (state.inherited.turn if state.inherited else 0)
        try:
            git = self._git(state)
            if (is_first or is_after_set_up) and not place.in_place:
                ignored_files.remember(git, self._home.session(state.id).ignored)
            # After a rewind, an update or a rebuild, the files are no longer the turn's result, so
            # they must not replace its checkpoint.
            is_between = state.untold_rewind or state.untold_update or state.is_rebuilt
            is_kept = is_between and checkpoints.find(git, refs.turn(state.turns))
            with objects.writing(place.git_dir):
                work = committed(git) if is_fresh else snapshot(git, for_checkpoint=True)
                commit = checkpoints.keep(git, refs, work, None if is_kept else state.turns)
            start = history.starting_point(git, refs, place, work.commit)
            totals = history.totals(git, start, work.tree)
        except (NucleicError, OSError) as error:
            cause = error.message if isinstance(error, NucleicError) else error.strerror
            text = f"No checkpoint was taken of turn {state.turns}: {cause}"
            return [_warning("checkpoint_failed", text), e.Checkpoint(turn=state.turns)]
        self._marker.request(state, work)
        left_out = size_limits.described(work.left_out)
        taken = e.Checkpoint(
            turn=state.turns, commit=commit, tree=work.tree, left_out=left_out, **vars(totals)
        )
        if not left_out or left_out == state.changes.left_out:
            return [taken]
        text = f"These stay in the worktree, but no checkpoint holds them: {', '.join(left_out)}."
        return [_warning("files_left_out", text), taken]


def _warning(code: str, text: str) -> e.Notice:
    return e.Notice(code=code, text=well_formed(text), level="warning")
