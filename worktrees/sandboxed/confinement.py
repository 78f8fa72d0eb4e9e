"""Works out the sandbox for any process in a sandboxed worktree: git, a script or the agent."""

import contextlib
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from nucleic.core.destinations import Destination, HostList
from nucleic.processes.launcher import ProcessSpec
from nucleic.processes.sandbox import toolchains, variables, wrapping
from nucleic.processes.sandbox.profile import Gate, Network, Profile, Sandbox, is_within
from nucleic.processes.sandbox.records import Record
from nucleic.processes.sandbox.resolving import profile_of
from nucleic.store import untrusted_files
from nucleic.store.config.user_config import LiveConfig, SandboxConfig
from nucleic.store.home import Home

# Git would run what these name, also for a person who types `git status` in the worktree.
READ_ONLY_IN_REPOSITORY = ("config", "config.lock", "commondir", "hooks", "info")
# Besides the objects, these parts of the real repository are needed to check its files out.
_READ_IN_REAL_REPOSITORY = ("lfs/objects", "git-crypt")


@dataclass(frozen=True)
class Extras:
    """What one process needs, beyond what every process of its session gets."""

    read: Sequence[str] = ()
    write: Sequence[str] = ()
    programs: Sequence[str] = ()  # These are readable along with their installations.
    variables: Sequence[str] = ()  # Names or patterns of variables that are let in.
    env: Mapping[str, str] = field(default_factory=dict, repr=False)  # These are set inside.
    # Links to make in the sandbox's own home: a path from that home, and where it leads.
    home_links: Mapping[str, str] = field(default_factory=dict)
    hosts: Sequence[str] = ()
    # Patterns of hosts, such as those for telemetry, that are refused silently unless allowed.
    unneeded_hosts: Sequence[str] = ()
    served_port: int | None = None


@dataclass(frozen=True)
class ListedHosts:
    """A gate that asks nobody. It allows what is listed, and reports what it refuses."""

    hosts: HostList
    refused: Callable[[Destination, str], None] = lambda destination, reason: None

    def names(self, destination: Destination) -> bool:
        return self.hosts.names(destination)

    def allows(self, destination: Destination) -> bool:
        if not (is_listed := self.hosts.allows(destination)):
            self.refused(destination, "it is not an allowed host")
        return is_listed


def confined(
    spec: ProcessSpec, record: Record, extras: Extras, gate_for: Callable[[HostList], Gate] | None
) -> ProcessSpec:
    """Returns the process in its sandbox. Without `gate_for` it has no network."""
    settings, outer = settings_of(record), spec.env
    if os.path.isdir(record.worktree):
        link_worktree(record)  # `git worktree repair` points it at the real repository.
    own_home, temporary = own_folders(record)
    for folder in (own_home, temporary):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    for path in _expanded(settings.write, outer):
        with contextlib.suppress(OSError):
            os.makedirs(path)
    _link_into_home(own_home, settings, outer, extras)
    network = None
    if gate_for is not None:
        hosts = HostList([*settings.hosts, *extras.hosts])
        network = Network(gate_for(hosts), outer, hosts.loopback_ports, extras.served_port)
    env = variables.admitted(outer, [*settings.env, *extras.variables])
    env |= toolchains.locations(outer)
    env |= {"HOME": str(own_home), "TMPDIR": str(temporary), "PWD": spec.cwd, **extras.env}
    return replace(spec, env=env, sandbox=Sandbox(profile_for(record, outer, extras), network))


def profile_for(record: Record, env: Mapping[str, str], extras: Extras) -> Profile:
    settings, home = settings_of(record), _home(record)
    nucleic = [
        os.path.realpath(path) for path in (*home.roots, home.config_file, home.root / "runtime")
    ]
    named_read, named_write = (
        [path for path in _expanded(paths, env) if not is_within(os.path.realpath(path), nucleic)]
        for paths in (settings.read, settings.write)
    )
    named = {os.path.realpath(path) for path in (*named_read, *named_write)}
    private = [env.get("HOME") or os.path.expanduser("~"), record.repo, record.git_dir]
    write = [record.worktree, *map(str, (record.repository, *own_folders(record)))]
    write += [*named_write, *extras.write]
    # The links in a folder that the sandbox can write in must not decide what it may read.
    avoided = [*nucleic, *map(os.path.realpath, write)]
    folders = env.get("PATH", os.defpath).split(os.pathsep)
    path = os.pathsep.join(f for f in folders if not is_within(os.path.realpath(f), avoided))
    programs = [each for each in extras.programs if not is_within(os.path.abspath(each), write)]
    read = [
        *toolchains.readable({**env, "PATH": path}, programs, [*private, *nucleic]),
        *(env[name] for name in variables.CERTIFICATES if os.path.isabs(env.get(name, ""))),
        *wrapping.own_files(),
        *record.object_stores,
        *(os.path.join(record.git_dir, name) for name in _READ_IN_REAL_REPOSITORY),
        *(str(record.repository / name) for name in READ_ONLY_IN_REPOSITORY),
        os.path.join(record.worktree, ".git"),
        *named_read,
        *extras.read,
    ]
    hidden = [path for path in private if os.path.realpath(path) not in {*named, "/"}]
    return profile_of(
        read=read, write=write, hidden=[*hidden, *nucleic], memory_mb=settings.memory_mb
    )


def link_worktree(record: Record) -> None:
    root, link = Path(record.worktree), b"gitdir: " + os.fsencode(record.repository) + b"\n"
    if untrusted_files.read(root, ".git", len(link) + 1) != link:
        untrusted_files.overwrite(root, ".git", link)


def own_folders(record: Record) -> tuple[Path, Path]:
    """Returns the home and the temporary folder that all of a session's sandboxes share."""
    folder = _home(record).session(record.session_id).sandbox
    return folder / "home", folder / "tmp"


def settings_of(record: Record) -> SandboxConfig:
    return _live_config(_home(record))().sandbox


@functools.cache
def _live_config(home: Home) -> LiveConfig:
    return LiveConfig(home)


def _home(record: Record) -> Home:
    return Home.from_arguments(list(record.home))


def _expanded(paths: Sequence[str], env: Mapping[str, str]) -> list[str]:
    home = env.get("HOME") or os.path.expanduser("~")
    return [os.path.normpath(home + p[1:] if p.startswith("~/") else p) for p in paths]


def _link_into_home(
    own_home: Path, settings: SandboxConfig, env: Mapping[str, str], extras: Extras
) -> None:
    """Makes `~/datasets` mean the same inside as outside, for each path that the user named."""
    [users_home] = _expanded(["~/"], env)
    named = sorted(_expanded([*settings.read, *settings.write], env))
    inside = (path for path in named if path != users_home and is_within(path, [users_home]))
    links = {os.path.relpath(path, users_home): path for path in inside} | dict(extras.home_links)
    for path, target in links.items():
        with contextlib.suppress(OSError):  # A folder on the way may be such a link already.
            if not (own_home / path).is_symlink() or os.readlink(own_home / path) != target:
                untrusted_files.link(own_home, path, target)
