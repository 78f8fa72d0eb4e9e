"""Runs a repository's own commands on a merged result, and ends whatever they leave running."""

import contextlib
import os
import socket
from collections.abc import Iterator

from nucleic.core.session.state import State
from nucleic.core.text.excerpts import is_long, last_lines, output_command
from nucleic.core.transcript.events import Place
from nucleic.operations.caller import Caller
from nucleic.processes import tree
from nucleic.processes.launcher import ScriptPurpose, script_spec
from nucleic.processes.scripts import run_script
from nucleic.store.config.user_config import RepoConfig
from nucleic.store.files import replace_file
from nucleic.store.merge_queue import MergeQueue
from nucleic.store.runtime import agent_marker
from nucleic.workers.runtime import sandboxing
from nucleic.workers.runtime.denial_notices import explain_script
from nucleic.workers.runtime.launch import build_environment
from nucleic.worktrees.git import Git
from nucleic.worktrees.merge.scratch_worktree import remove_scratch
from nucleic.worktrees.refusals import Refusal
from nucleic.worktrees.setup.populate import populate_worktree


@contextlib.contextmanager
def marked(caller: Caller, queue: MergeQueue, place: Place) -> Iterator[dict[str, str]]:
    """Yield a marked environment, so the next merge can end our processes if we are killed."""
    if queue.running.exists():
        killed = queue.running.read_text()
        for marker in (killed, _script_marker(killed)):
            tree.end(marker)
        remove_scratch(place, caller.env, queue.scratch)
    marker = agent_marker(caller.home, f"merge-{os.urandom(8).hex()}")
    replace_file(queue.running, marker.encode(), durable=False)
    try:
        yield {**caller.env, tree.MARKER: marker}
    finally:
        queue.running.unlink(missing_ok=True)


class CheckRunner:
    """Runs set-up and checks in the scratch worktree. `close` runs the teardown."""

    def __init__(self, caller: Caller, state: State, settings: RepoConfig, scratch: Git) -> None:
        self._caller, self._state, self._settings, self._scratch = caller, state, settings, scratch
        self._env: dict[str, str] | None = None

    def set_up(self) -> None:
        if self._env is not None:
            return
        repo, env = self._state.setup.place.repo, self._scratch.env
        # The session's own servers still run its unmerged code, so use another id and port.
        self._env = build_environment(
            env,
            session_id=f"{self._state.id}-merge",
            repo=repo,
            port=_free_port(),
            marker=_script_marker(env[tree.MARKER]),
        )
        for warning in populate_worktree(repo, self._scratch.cwd, env):
            self._caller.notify(warning)
        self._run("setup", self._settings.setup)

    def check(self) -> str:
        """Runs the check, if there is one, and returns the end of its output."""
        if self._settings.check:
            self.set_up()
        return self._run("check", self._settings.check)

    def close(self) -> None:
        if self._env is None:
            return
        try:
            self._run("teardown", self._settings.teardown)
        except Refusal as failure:
            self._caller.notify("\n".join([failure.message, *last_lines(failure.output)]))
        finally:
            tree.end(self._env[tree.MARKER])

    def _run(self, role: ScriptPurpose, script: str | None) -> str:
        if not script or self._env is None:
            return ""
        name = self._state.setup.name
        self._caller.notify(f"{name}: running {role} on the merged result.")
        kept_as = role if role == "check" else f"merge-{role}"
        file = self._caller.home.session(self._state.id).output_of(kept_as)
        file.unlink(missing_ok=True)  # Only the latest merge's output is kept.
        spec = script_spec(role, script, self._scratch.cwd, self._env)
        gate_for = sandboxing.unasked(self._caller.home, self._state, self._caller.notify)
        spec = sandboxing.for_script(spec, self._state, gate_for)
        ran = run_script(spec, keep_in=file)
        if ran.failure is not None:
            for blocked in explain_script(
                spec, self._env, self._caller.home, self._state, ran.tail
            ):
                self._caller.notify(blocked.text)
            rest = f" See all that it printed with: {output_command(name, kept_as)}"
            raise Refusal(
                "check_failed" if role == "check" else "setup_failed",
                f"The {role} command {ran.failure} on the merged result."
                + rest * is_long(ran.tail),
                "hand it to the agent with --fix"
                if role == "check"
                else "fix the problem in its output",
                output=ran.tail,
            )
        return ran.tail


def _script_marker(marker: str) -> str:
    """Scripts get their own marker, so that ending them spares git's helpers, such as gpg-agent."""
    return f"{marker}-scripts"


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
