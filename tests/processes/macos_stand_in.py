"""A stand-in for macOS, under which Nucleic's macOS code runs on Linux with real processes.

It follows the sources of XNU, psutil and libuv, and the manual of caffeinate:

- There is no subreaper, so an orphan goes to pid 1.
- kqueue reports an exit before `waitpid` can reap the child.
- The environment of Apple's programs is hidden. Here those are the ones in APPLE_PROGRAMS.
- psutil takes the zeros after a process's new title for the end of its environment.
- After a clock step, psutil's `create_time()` has whole seconds added to it.
"""

import contextlib
import ctypes
import importlib.util
import os
import select
import subprocess
import sys
import sysconfig
import time
import venv
from pathlib import Path
from unittest import mock

import psutil

APPLE_PROGRAMS = ("sh", "dash", "bash", "sleep")
REAPABLE_AFTER_S = 0.3
GIT_REAPABLE_AFTER_S = 0.01  # A session runs git dozens of times, one call after another.

_PIDFD_OPEN = 434
_REAL_LIBRARY, _REAL_WAITPID = ctypes.CDLL, os.waitpid
_CAFFEINATE = """#!{python} -S
import os, sys, time
with open({calls!r}, "a") as calls:
    print(os.getpid(), *sys.argv[1:], file=calls)
while True:
    try:
        os.kill(int(sys.argv[-1]), 0)
    except ProcessLookupError:
        break
    time.sleep(0.02)
"""


class Mac:
    """The controls. They are files, so that every process of the test sees them."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def step_clock(self, seconds):
        (self.folder / "draft").write_text(str(seconds))
        (self.folder / "draft").replace(self.folder / "clock-step")

    @property
    def clock_step(self):
        file = self.folder / "clock-step"
        return abs(int(file.read_text())) if file.exists() else 0

    def install_caffeinate(self, bin_folder):
        """Returns a function that lists the arguments of each `caffeinate` that is running."""
        calls, program = self.folder / "caffeinate.calls", bin_folder / "caffeinate"
        calls.touch()
        program.write_text(_CAFFEINATE.format(python=sys.executable, calls=str(calls)))
        program.chmod(0o755)

        def running():
            rows = map(str.split, calls.read_text().splitlines())
            return [arguments for pid, *arguments in rows if _read(pid, "cmdline")]

        return running

    def python(self):
        """A Python whose every process runs under the stand-in."""
        prefix = self.folder / "python"
        venv.create(prefix, symlinks=True)
        packages = Path(sysconfig.get_path("purelib", vars={"base": prefix, "platbase": prefix}))
        (packages / "macos.pth").write_text(
            f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n"
            f"import runpy; runpy.run_path({__file__!r})['enter']({str(self.folder)!r})\n"
        )
        return str(prefix / "bin" / "python")


def enter(folder, patch=setattr):
    """Puts this process under the stand-in. A test passes a `patch` that it can undo."""
    if getattr(select, "is_stand_in", False):
        return  # Python may read a .pth file twice.
    mac, exits_seen = Mac(folder), {}

    def waitpid(pid, options):
        is_polling = options & os.WNOHANG and pid > 0
        if is_polling and os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            seen_at = exits_seen.setdefault(pid, time.monotonic())
            is_git = _read(pid, "comm") == b"git\n"
            if time.monotonic() < seen_at + (GIT_REAPABLE_AFTER_S if is_git else REAPABLE_AFTER_S):
                return 0, 0
        return _REAL_WAITPID(pid, options)

    def poll(child):
        with contextlib.suppress(ChildProcessError):
            if child.returncode is None and (reaped := waitpid(child.pid, os.WNOHANG))[0]:
                child.returncode = os.waitstatus_to_exitcode(reaped[1])
        return child.returncode

    constants = {"KQ_EV_ADD": 1, "KQ_FILTER_PROC": -5, "KQ_NOTE_EXIT": 1 << 31}
    kqueue = {"kqueue": _Kqueue, "kevent": lambda pid, *_: pid, "is_stand_in": True}
    for name, value in (constants | kqueue).items():
        patch(select, name, value)
    patch(os, "waitpid", waitpid)
    patch(subprocess.Popen, "poll", poll)
    patch(
        ctypes, "CDLL", lambda name, *a, **k: _REAL_LIBRARY(name, *a, **k) if name else _Library()
    )
    patch(psutil.Process, "environ", _psutil_environ)
    patch(psutil.Process, "create_time", lambda process: _create_time(process) + mac.clock_step)
    _load_macos_branch(patch)


def _load_macos_branch(patch):
    """Replaces what `system.py` defines, wherever it has been imported."""
    from nucleic.processes import system

    spec = importlib.util.spec_from_file_location("macos_system", system.__file__)
    macos = importlib.util.module_from_spec(spec)
    with mock.patch.object(sys, "platform", "darwin"):
        spec.loader.exec_module(macos)
    linux = dict(vars(system))
    modules = [module for name, module in sys.modules.items() if name.startswith("nucleic.")]
    for name, value in vars(macos).items():
        # Linux lacks F_FULLFSYNC and LOCAL_PEERPID.
        if not name.startswith("_") and name not in ("sync_data", "peer_pid"):
            for module in modules:
                if name in vars(module) and vars(module)[name] is linux.get(name):
                    patch(module, name, value)


def _create_time(process):
    return process._proc.create_time(monotonic=True)


def _read(pid, name):
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes()
    except OSError:
        return b""


def _arguments_and_environment(pid):
    """What the sysctl KERN_PROCARGS2 gives. A new title keeps the old number of arguments."""
    try:
        program = os.readlink(f"/proc/{pid}/exe")
        fields = _read(pid, "stat").rpartition(b")")[2].split()
        area_bytes = int(fields[46]) - int(fields[45])
    except (IndexError, OSError):
        return None
    arguments = _read(pid, "cmdline").ljust(area_bytes, b"\0")
    is_hidden = os.path.basename(program) in APPLE_PROGRAMS
    count = len(arguments.rstrip(b"\0").split(b"\0"))
    head = count.to_bytes(4, sys.byteorder) + os.fsencode(program) + b"\0" * 3
    return head + arguments + (b"" if is_hidden else _read(pid, "environ"))


def _psutil_environ(process):
    if (data := _arguments_and_environment(process.pid)) is None:
        raise psutil.AccessDenied(process.pid)
    count = int.from_bytes(data[:4], sys.byteorder)
    strings = data[4:].partition(b"\0")[2].lstrip(b"\0").split(b"\0")[count:]
    entries = strings[: [*strings, b""].index(b"")]
    return dict(os.fsdecode(entry).partition("=")[::2] for entry in entries)


class _Library:
    def __getitem__(self, name):
        return getattr(self, name)

    def __getattr__(self, name):
        return getattr(_REAL_LIBRARY(None, use_errno=True), name)

    def sysctlbyname(self, name, value, *_):
        assert name == b"kern.bootsessionuuid"
        value.value = Path("/proc/sys/kernel/random/boot_id").read_bytes().strip()
        return 0

    def sysctl(self, name, length, area, size, *_):
        assert (length, name[0], name[1]) == (3, 1, 49)  # CTL_KERN, KERN_PROCARGS2
        if (data := _arguments_and_environment(name[2])) is None:
            return -1
        ctypes.memmove(area, data, len(data))
        size._obj.value = len(data)
        return 0


class _Kqueue:
    _descriptor = None

    def control(self, changes, _count):
        [pid] = changes
        if (descriptor := _Library().syscall(_PIDFD_OPEN, pid, 0)) < 0:
            raise ProcessLookupError
        self._descriptor = descriptor

    def fileno(self):
        return self._descriptor

    def close(self):
        if self._descriptor is not None:
            os.close(self._descriptor)
