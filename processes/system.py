"""What differs between Linux and macOS. `ls` uses this, so slow imports are done on demand."""

import contextlib
import errno
import fcntl
import functools
import os
import select
import signal
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ctypes import CDLL
    from socket import socket

FORK_IS_SAFE = sys.platform == "linux"  # On macOS, system libraries may crash after a fork.
# On macOS an orphan goes to launchd, and the environment of Apple's own programs cannot be read.
LOSES_ORPHANS = sys.platform != "linux"

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
# Called by number, because Python builds for old systems (conda's, for one) lack their wrappers.
_SYS_PIDFD_SEND_SIGNAL = 424
_SYS_PIDFD_OPEN = 434
_READ_BYTES = 32 * 1024
_CTL_KERN = 1
_KERN_PROCARGS2 = 49
_SOL_LOCAL = 0
_LOCAL_PEERPID = 2

if sys.platform == "linux":

    @functools.cache
    def boot_id() -> str:
        with open("/proc/sys/kernel/random/boot_id") as file:
            return file.read().strip()

    def start_time(pid: int) -> float | None:
        """In ticks since boot, which no change of clock moves. None once it has exited."""
        found = start_and_parent(pid)
        return None if found is None else found[0]

    def start_and_parent(pid: int) -> tuple[float, int] | None:
        fields = _read_proc(pid, "stat").rpartition(b")")[2].split(maxsplit=20)
        # A dead main thread shows as a zombie while its siblings still hold the files open.
        exited = not fields or (fields[0] in (b"Z", b"X") and int(fields[17]) <= 1)
        return None if exited else (float(fields[19]), int(fields[1]))

    def is_same_start(recorded: float, actual: float) -> bool:
        return recorded == actual

    def keep_awake_command(pid: int) -> list[str] | None:
        return None

    def _environment(pid: int) -> bytes:
        return _read_proc(pid, "environ")

    def exit_descriptor(pid: int) -> int:
        """Becomes readable when the process exits. Raises ProcessLookupError."""
        try:
            return _system_call(_SYS_PIDFD_OPEN, pid, 0)
        except OSError as error:
            if error.errno in (errno.EINVAL, errno.ENOENT):  # Its number is a thread's by now.
                raise ProcessLookupError(errno.ESRCH, os.strerror(errno.ESRCH)) from None
            raise

    def send_signal(pid: int, number: int, is_same_process: Callable[[], bool]) -> None:
        """The descriptor pins the process, so its pid cannot be reused after the check."""
        descriptor = exit_descriptor(pid)
        try:
            if is_same_process():
                _system_call(_SYS_PIDFD_SEND_SIGNAL, descriptor, number, 0, 0)
        finally:
            os.close(descriptor)

    def adopt_orphans() -> None:
        """Makes this process the parent of any descendant whose own parent exits."""
        _c_function("prctl")(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def term_with_parent() -> Callable[[], None] | None:
        """A `preexec_fn`: the child gets TERM when the thread that started it ends."""
        prctl, parent = _c_function("prctl"), os.getpid()

        def arm() -> None:
            prctl(_PR_SET_PDEATHSIG, int(signal.SIGTERM), 0, 0, 0)
            if os.getppid() != parent:
                os._exit(1)

        return arm

    def sync_data(descriptor: int) -> None:
        os.fdatasync(descriptor)

    def peer_pid(connection: "socket") -> int:
        """The process at the other end of a Unix socket, or 0 if this one cannot see it."""
        from socket import SO_PEERCRED, SOL_SOCKET

        return connection.getsockopt(SOL_SOCKET, SO_PEERCRED)  # The pid is the first field.

    def _read_proc(pid: int, name: str) -> bytes:
        """Empty if it cannot be read. `open` would double what a scan of every process costs."""
        try:
            descriptor = os.open(f"/proc/{pid}/{name}", os.O_RDONLY)
            try:
                return b"".join(iter(lambda: os.read(descriptor, _READ_BYTES), b""))
            finally:
                os.close(descriptor)
        except OSError:
            return b""

    def _system_call(number: int, *arguments: int) -> int:
        import ctypes

        result = _c_function("syscall")(*map(ctypes.c_long, (number, *arguments)))
        if result < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return result

else:

    @functools.cache
    def boot_id() -> str:
        import ctypes

        value = ctypes.create_string_buffer(64)
        size = ctypes.c_size_t(len(value))
        ctypes.CDLL(None).sysctlbyname(b"kern.bootsessionuuid", value, ctypes.byref(size), None, 0)
        return value.value.decode()

    def start_time(pid: int) -> float | None:
        """As the kernel noted it, so no change of clock moves it. None once it has exited."""
        found = start_and_parent(pid)
        return None if found is None else found[0]

    def start_and_parent(pid: int) -> tuple[float, int] | None:
        import psutil

        try:
            process = psutil.Process(pid)
            # `create_time()` moves after a clock step. psutil keeps the raw value only here.
            started: float | None = process._ident[1]  # type: ignore[attr-defined]
            if started is None or process.status() == psutil.STATUS_ZOMBIE:
                return None
            return started, process.ppid()
        except psutil.Error:
            return None

    def is_same_start(recorded: float, actual: float) -> bool:
        """Version 0.1.0 recorded `create_time()`, to which a clock step adds whole seconds.

        The microseconds still have to match, which tells a process from another with its pid.
        """
        microseconds = round((recorded - actual) * 1_000_000)
        return microseconds >= 0 and microseconds % 1_000_000 == 0

    def keep_awake_command(pid: int) -> list[str] | None:
        """A command that prevents idle sleep until it is ended, or that process exits."""
        import shutil

        program = shutil.which("caffeinate") or "/usr/bin/caffeinate"
        return [program, "-i", "-w", str(pid)]

    def _environment(pid: int) -> bytes:
        """Empty if it cannot be read.

        The kernel gives the number of arguments, the program's path, padding, the arguments and
        the environment. A program that sets its title, as Node does, fills the rest of its
        arguments with zeros. psutil takes those for the end, so its `environ()` is of no use.
        """
        import ctypes

        name = (ctypes.c_int * 3)(_CTL_KERN, _KERN_PROCARGS2, pid)
        area = ctypes.create_string_buffer(os.sysconf("SC_ARG_MAX"))
        size, nothing = ctypes.c_size_t(len(area)), ctypes.c_size_t(0)
        if _c_function("sysctl")(name, len(name), area, ctypes.byref(size), None, nothing) != 0:
            return b""
        data = ctypes.string_at(area, size.value)
        count = int.from_bytes(data[:4], sys.byteorder)
        strings = data[4:].partition(b"\0")[2].lstrip(b"\0").split(b"\0", count)
        return strings[count] if count < len(strings) else b""

    def exit_descriptor(pid: int) -> int:
        """It becomes readable a moment before the process can be reaped, so wait for that."""
        flags = select.KQ_EV_ADD
        with contextlib.closing(select.kqueue()) as queue:
            queue.control(
                [select.kevent(pid, select.KQ_FILTER_PROC, flags, select.KQ_NOTE_EXIT)], 0
            )
            if start_time(pid) is None:  # An exit from before now may never be reported.
                raise ProcessLookupError(errno.ESRCH, os.strerror(errno.ESRCH))
            return os.dup(queue.fileno())

    def send_signal(pid: int, number: int, is_same_process: Callable[[], bool]) -> None:
        if is_same_process():
            os.kill(pid, number)

    def adopt_orphans() -> None:
        """macOS has no subreaper. `tracking.py` makes up for that as far as it can."""

    def term_with_parent() -> Callable[[], None] | None:
        return None

    def sync_data(descriptor: int) -> None:
        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)  # Plain fsync stops at the drive's cache.

    def peer_pid(connection: "socket") -> int:
        return connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)


def variable(pid: int, name: str) -> str | None:
    """A variable of the environment that the process was started with, if that can be read."""
    _, found, rest = (b"\0" + _environment(pid)).partition(f"\0{name}=".encode())
    return os.fsdecode(rest.partition(b"\0")[0]) if found else None


@functools.cache
def load_c_library() -> "CDLL":
    import ctypes

    return ctypes.CDLL(None, use_errno=True)


@functools.cache
def _c_function(name: str) -> Callable[..., int]:
    return load_c_library()[name]
