"""Wraps a command in this system's sandbox program. Nothing here falls back to running without."""

import contextlib
import os
import shutil
import signal
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from nucleic.core.errors import Exit, NucleicError
from nucleic.processes import children
from nucleic.processes.sandbox import (
    bubblewrap,
    memory,
    seatbelt,
    system_calls,
    toolchains,
    variables,
)
from nucleic.processes.sandbox.profile import Profile, Sandbox
from nucleic.processes.sandbox.resolving import profile_of

_FIRST_PROCESS = os.path.join(os.path.dirname(os.path.realpath(__file__)), "first_process.py")
_PROBE_TIMEOUT_S = 20.0
_INSTALL_FIX = "install it with your package manager, such as: sudo apt install bubblewrap"
_NAMESPACES_FIX = (
    "allow user namespaces: on Ubuntu, give bwrap an AppArmor profile with the line `userns,`; "
    "elsewhere, set the sysctl user.max_user_namespaces above 0; in a container, start it with "
    "--privileged. docs/guides/sandbox.md has the steps"
)


@dataclass
class Wrapped:
    argv: list[str] = field(repr=False)
    cwd: str
    env: dict[str, str] = field(repr=False)
    descriptors: list[int] = field(default_factory=list)  # The process must inherit these.
    before_exec: Callable[[], None] | None = None
    started: Callable[[int], None] = lambda pid: None  # Call it with the pid, inside the block.


def own_files() -> list[str]:
    """Lists what every profile must let the sandbox read, for it to be set up."""
    return [_FIRST_PROCESS, *toolchains.own_python()[1]]


@contextlib.contextmanager
def wrapped(
    sandbox: Sandbox, argv: Sequence[str], cwd: str, env: Mapping[str, str], *, terminal: bool
) -> Iterator[Wrapped]:
    wrap = _with_bubblewrap if sys.platform == "linux" else _with_seatbelt
    with contextlib.ExitStack() as always, contextlib.ExitStack() as on_failure:
        yield wrap(sandbox, Wrapped(list(argv), cwd, dict(env)), terminal, always, on_failure)
        on_failure.pop_all()


def require_possible(env: Mapping[str, str], outcome: str) -> None:
    """Makes a real sandbox, and raises with the fix if that fails."""
    sandbox, inner_env = Sandbox(profile_of(read=(), write=())), {"PATH": env.get("PATH", "")}
    try:
        with wrapped(sandbox, ["/bin/sh", "-c", ":"], "/", inner_env, terminal=False) as probe:
            child = children.start(probe.argv, probe.cwd, probe.env, None, probe.descriptors)
    except NucleicError as error:
        raise _impossible(f"{outcome}. {error.message}", error.fix) from None
    except OSError as error:
        cause = f"its program cannot be run: {error.strerror}"
        raise _impossible(f"{outcome}, because a sandbox cannot be made: {cause}.") from None
    if (ran := children.collect(child, _PROBE_TIMEOUT_S)).code != 0:
        said = ran.stderr.decode(errors="replace").strip()[-500:] or "it printed nothing"
        fix = (
            _NAMESPACES_FIX if sys.platform == "linux" else "run Nucleic outside any other sandbox"
        )
        raise _impossible(f"{outcome}, because a sandbox cannot be made here: {said}", fix)


def can_cap_memory(profile: Profile, env: Mapping[str, str]) -> bool:
    return _capping_command(profile, env) is not None


def _with_bubblewrap(
    sandbox: Sandbox,
    command: Wrapped,
    terminal: bool,
    always: contextlib.ExitStack,
    on_failure: contextlib.ExitStack,
) -> Wrapped:
    profile, network, machine = sandbox.profile, sandbox.network, os.uname().machine
    program = shutil.which("bwrap", path=_trusted_path(profile, command.env))
    if program is None:
        raise _impossible("A sandbox needs bubblewrap (bwrap), which is not installed.")
    if machine not in system_calls.MACHINES:
        known = " or ".join(system_calls.MACHINES)
        raise _impossible(f"There is no sandbox for {machine} processors.", f"use {known}")
    rules, writing = os.pipe()
    always.callback(os.close, rules)
    with open(writing, "wb") as pipe:
        pipe.write(system_calls.program(machine))
    words = [program, *bubblewrap.arguments(profile, command.cwd), "--seccomp", str(rules)]
    # Bubblewrap must not start in the worktree, or a relative library path would find files there.
    result = Wrapped([], "/", command.env | {"TMPDIR": "/tmp"}, [rules])
    if network is not None:
        from nucleic.processes.sandbox.connections import SeparateLoopback

        loopback = SeparateLoopback(network)
        on_failure.callback(loopback.abandon)
        control, ports = loopback.inner_end.fileno(), " ".join(map(str, network.host_ports))
        stays = "exit" if network.served_port is None else "stay"
        python = (toolchains.own_python()[0], "-I", "-S", "-B", _FIRST_PROCESS)
        command.argv = [*python, str(control), ports, stays, *command.argv]
        result.descriptors.append(control)
        result.env |= variables.for_proxy("")  # The first process appends the port.
        result.before_exec, result.started = _ignore_requests_to_end, loopback.serve
        if capping := _capping_command(profile, network.outer_env):
            outer = network.outer_env
            manager = {name: outer[name] for name in memory.MANAGER_VARIABLES if name in outer}
            words = [*capping, *words, *(w for name in manager for w in ("--unsetenv", name))]
            result.env |= manager
    result.argv = [*words, "--", *command.argv]
    return result


def _with_seatbelt(
    sandbox: Sandbox,
    command: Wrapped,
    terminal: bool,
    always: contextlib.ExitStack,
    on_failure: contextlib.ExitStack,
) -> Wrapped:
    ports: list[int] = []
    if (network := sandbox.network) is not None:
        from nucleic.processes.sandbox.connections import SharedLoopback

        loopback = SharedLoopback(network)
        on_failure.callback(loopback.abandon)
        ports = [loopback.proxy_port, *network.host_ports]
        command.env |= variables.for_proxy(loopback.proxy_port)
        command.started = loopback.serve
    device = os.ttyname(0) if terminal and os.isatty(0) else None
    served = network.served_port if network else None
    policy = seatbelt.arguments(sandbox.profile, ports, served, device)
    command.argv = [seatbelt.PROGRAM, *policy, *command.argv]
    return command


def _capping_command(profile: Profile, env: Mapping[str, str]) -> list[str] | None:
    if profile.memory_mb is None:
        return None
    return memory.capping_command(profile.memory_mb, env, _trusted_path(profile, env))


def _trusted_path(profile: Profile, env: Mapping[str, str]) -> str:
    """Returns PATH without the folders in which the sandbox could have put a program."""
    folders = filter(os.path.isabs, f"{env.get('PATH', '')}:{os.defpath}".split(":"))
    return ":".join(f for f in folders if profile.access_to(os.path.realpath(f)) != "write")


def _ignore_requests_to_end() -> None:
    """Bubblewrap kills everything inside when it ends, which would leave no time to save."""
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, signal.SIG_IGN)


def _impossible(message: str, fix: str = _INSTALL_FIX) -> NucleicError:
    return NucleicError("no_sandbox", message, fix, Exit.REFUSED)
