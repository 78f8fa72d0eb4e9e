"""Runs the `git` program with a time limit, no terminal, and the caller's environment.

In a sandboxed worktree, every command goes through `sandboxed/routing.py`.
"""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from nucleic.core.errors import NucleicError
from nucleic.processes import children
from nucleic.processes.children import Finished
from nucleic.processes.sandbox import records
from nucleic.processes.sandbox.records import Record

OLDEST_VERSION = (2, 38)
QUERY_TIMEOUT_S = 60.0
WORK_TIMEOUT_S = 600.0

# Git sets these for its hooks. If they were inherited, every command would act on the user's
# checkout.
_REPOSITORY_VARIABLES = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_DIR",
        "GIT_INDEX_FILE",
        "GIT_NAMESPACE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_WORK_TREE",
    }
)
_OUTPUT_CHARS_MAX = 4000


def without_repository(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if name not in _REPOSITORY_VARIABLES}


@dataclass(frozen=True)
class Git:
    cwd: str
    env: Mapping[str, str]
    # Variables that Nucleic sets on top of `env`.
    variables: Mapping[str, str] = field(default_factory=dict)
    readable: tuple[str, ...] = ()

    @classmethod
    def at_root(cls, worktree: str, env: Mapping[str, str]) -> Self:
        """Returns a Git that runs at the root of a worktree.

        If the worktree has lost its link to git, commands fail instead of finding an outer
        repository.
        """
        return cls(worktree, env, {"GIT_CEILING_DIRECTORIES": os.path.dirname(worktree)})

    @classmethod
    def of_repository(cls, git_dir: str, env: Mapping[str, str]) -> Self:
        """Returns a Git with no worktree. It sets GIT_DIR, as `safe.bareRepository` may require."""
        return cls(git_dir, env, {"GIT_DIR": git_dir})

    def in_worktree(self, worktree: str) -> Self:
        """Returns a Git with the same settings and object store, in another of the worktrees."""
        kept = {name: value for name, value in self.variables.items() if name != "GIT_DIR"}
        return replace(self, cwd=worktree, variables=kept).having(
            GIT_CEILING_DIRECTORIES=os.path.dirname(worktree)
        )

    def path_of(self, name: str) -> Path:
        """Returns where git keeps `name`, such as "index" or "hooks", for this worktree."""
        return Path(self.run("rev-parse", "--path-format=absolute", "--git-path", name))

    @property
    def sandbox(self) -> Record | None:
        """The record of the sandboxed worktree that this runs in, if it runs in one."""
        return records.find(self.cwd)

    def state_folder(self) -> Path:
        """Returns the folder with the index and any open merge. A sandbox may write in it."""
        if self.sandbox is not None:
            return self.sandbox.repository
        return Path(self.run("rev-parse", "--absolute-git-dir"))

    def own_folder(self) -> Path:
        """Returns a folder for Nucleic's files, on the same disk, that no sandbox can write in."""
        return self.state_folder() if self.sandbox is None else self.sandbox.own_files

    def having(self, **variables: str) -> Self:
        return replace(self, variables={**self.variables, **variables})

    def reading(self, path: str) -> Self:
        """Returns a Git that can also read `path`, should it run in a sandbox."""
        return replace(self, readable=(*self.readable, path))

    def configured(self, settings: Mapping[str, str]) -> Self:
        """Returns a Git with extra settings. Unlike with `-c`, a key may hold any character."""
        first = int({**self.env, **self.variables}.get("GIT_CONFIG_COUNT") or 0)
        variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
        for number, (key, value) in enumerate(settings.items(), first):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return self.having(**variables)

    def run(self, *args: str, timeout_s: float = QUERY_TIMEOUT_S, stdin: bytes = b"") -> str:
        """Runs git and returns its output as text, without the last line feed."""
        return os.fsdecode(self.output(*args, timeout_s=timeout_s, stdin=stdin)).removesuffix("\n")

    def output(self, *args: str, timeout_s: float = QUERY_TIMEOUT_S, stdin: bytes = b"") -> bytes:
        """Runs git and returns its output. A failure raises an error that quotes git."""
        finished = self.attempt(*args, timeout_s=timeout_s, stdin=stdin)
        if finished.code != 0:
            how = "failed" if finished.code is not None else f"took over {timeout_s:.0f} s"
            verb = next(word for word in args if word != "-c" and "=" not in word)
            raise NucleicError(
                "git_failed",
                f"git {verb} {how} in {self.cwd}: {complaint(finished)}",
                "fix the problem that git reports",
            )
        return finished.stdout

    def query(self, *args: str) -> str | None:
        """Runs git and returns its output as text, or None if the command fails."""
        finished = self.attempt(*args)
        return os.fsdecode(finished.stdout).removesuffix("\n") if finished.code == 0 else None

    def attempt(
        self, *args: str, timeout_s: float = QUERY_TIMEOUT_S, stdin: bytes = b""
    ) -> Finished:
        with self._explaining_no_start():
            if (record := self.sandbox) is not None:
                from nucleic.worktrees.sandboxed import routing

                os.stat(self.cwd)
                return routing.attempt(self, record, args, timeout_s, stdin)
            return children.run(
                [self.program(), *args], self.cwd, self.environment(), timeout_s, stdin
            )

    @contextlib.contextmanager
    def in_background(self, *args: str, timeout_s: float) -> Iterator[Callable[[], Finished]]:
        """Starts a command that reads the worktree, and yields a function that waits for it."""
        with self._explaining_no_start():
            if (record := self.sandbox) is not None:
                from nucleic.worktrees.sandboxed import running

                os.stat(self.cwd)
                child = running.start_inside(self, record, args)
            else:
                child = children.start([self.program(), *args], self.cwd, self.environment())
        try:
            yield lambda: children.collect(child, timeout_s)
        finally:
            children.dismiss(child)

    @contextlib.contextmanager
    def _explaining_no_start(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise NucleicError(
                "git_failed",
                f"Cannot run git in {self.cwd}: {error.strerror}.",
                "check that the folder exists and that you can enter it",
            ) from None

    def environment(self) -> dict[str, str]:
        return without_repository(self.env) | self.own_variables()

    def own_variables(self) -> dict[str, str]:
        # With optional locks off, a query never locks the index while an agent or the user needs
        # it.
        quiet = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_EDITOR": ":"}
        return {**quiet, **self.variables}

    def check_version(self) -> str:
        version = self.run("--version").split()[2]
        if tuple(int(part) for part in version.split(".")[:2]) < OLDEST_VERSION:
            needed = ".".join(map(str, OLDEST_VERSION))
            raise NucleicError(
                "git_too_old",
                f"Nucleic needs git {needed} or newer, and this is {version}.",
                "upgrade git with your package manager",
            )
        return version

    def program(self) -> str:
        path = self.env.get("PATH", os.defpath)
        program = shutil.which("git", path=path)
        if program is None:
            raise NucleicError(
                "git_not_found",
                f"Cannot find git on this PATH: {path}",
                "install git with your package manager",
            )
        return program


def complaint(finished: Finished) -> str:
    output = (finished.stderr + finished.stdout).decode(errors="replace").strip()
    # Keep the end too: a hook that runs tests prints its result there.
    if len(output) > _OUTPUT_CHARS_MAX:
        half = _OUTPUT_CHARS_MAX // 2
        return f"{output[:half]}\n[cut: {len(output) - 2 * half:,} characters]\n{output[-half:]}"
    return output or "it printed nothing"


def nul_list(paths: Iterable[str]) -> bytes:
    """Builds the input for a git command that is given `-z --stdin`."""
    return os.fsencode("".join(f"{path}\0" for path in paths))
