"""A seccomp filter for the few system calls that reach past Linux's namespaces.

With TIOCSTI or TIOCLINUX a process can type into the terminal that `open` shares with it. The
kernel's keyrings hold the user's Kerberos tickets and the like. AF_VSOCK leads out of a virtual
machine without any network, and io_uring can open such a socket unseen by this filter.
"""

import errno
import struct
from typing import NamedTuple


class _Numbers(NamedTuple):
    architecture: int
    ioctl: int
    socket: int
    keyrings: tuple[int, ...]  # add_key, request_key and keyctl.


MACHINES = {
    "x86_64": _Numbers(0xC000003E, 16, 41, (248, 249, 250)),
    "aarch64": _Numbers(0xC00000B7, 29, 198, (217, 218, 219)),
}

_IO_URING_SETUP = 425
_TYPING_REQUESTS = (0x5412, 0x541C)
_AF_VSOCK = 40
_X32_CALLS = 0x40000000

_LOAD, _JUMP_IF_EQUAL, _JUMP_IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
# These are offsets into the kernel's `seccomp_data`.
_CALL, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000


def program(machine: str) -> bytes:
    numbers = MACHINES[machine]
    # Calls of another architecture have other numbers, and so would pass unchecked.
    rows = [_row(_LOAD, _ARCHITECTURE), _row(_JUMP_IF_EQUAL, numbers.architecture, if_true=1)]
    rows += [_row(_RETURN, _FAIL | errno.ENOSYS), _row(_LOAD, _CALL)]
    rows += [_row(_JUMP_IF_AT_LEAST, _X32_CALLS, if_false=1), _row(_RETURN, _FAIL | errno.ENOSYS)]
    rows += _refuse((*numbers.keyrings, _IO_URING_SETUP), errno.ENOSYS)
    for call, argument, values in (
        (numbers.ioctl, _SECOND_ARGUMENT, _TYPING_REQUESTS),
        (numbers.socket, _FIRST_ARGUMENT, (_AF_VSOCK,)),
    ):
        body = [_row(_LOAD, argument), *_refuse(values, errno.EPERM), _row(_RETURN, _ALLOW)]
        rows += [_row(_JUMP_IF_EQUAL, call, if_false=len(body)), *body]
    return b"".join([*rows, _row(_RETURN, _ALLOW)])


def _refuse(values: tuple[int, ...], error: int) -> list[bytes]:
    failure = _row(_RETURN, _FAIL | error)
    return [row for value in values for row in (_row(_JUMP_IF_EQUAL, value, if_false=1), failure)]


def _row(code: int, value: int, *, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, if_true, if_false, value)
