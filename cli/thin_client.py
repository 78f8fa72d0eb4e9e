"""Hands a quick command to a command server, which has Nucleic's code loaded already.

Loading that code takes several times as long as such a command does. So this module imports only
what is built into Python, and leaves all parsing to the server. The server gets this process's
arguments, environment, folder and streams, and answers with the exit code.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import os
import sys

# These never need the user's git credentials, pager or editor, which may open the terminal.
SERVED = (
    *("ls", "show", "path", "logs", "wait", "search", "metrics"),
    *("approvals", "approve", "deny", "answer"),
    *("send", "unsend", "interrupt"),
)
COMPLETION_VARIABLE = "_NUCLEIC_COMPLETE"
# A server greets with this, so that one installation never runs the commands of another.
GREETING = os.fsencode(f"{sys.prefix}\0{__file__}\0")
LENGTH_BYTES = 4
# What the client may send while the command runs.
INTERRUPT, PAUSE, CONTINUE = b"i", b"p", b"c"
# A server answers with an exit code, or with this if it has not begun the command.
DECLINED = 255

_GREETING_S = 0.5


class ServerLostError(Exception):
    """The server died during the command, which may or may not have had its effect."""


def run_on_server(arguments: list[str]) -> int | None:
    """Returns the exit code, or None if this process has to run the command itself."""
    is_served = os.environ.get(COMPLETION_VARIABLE) or (arguments and arguments[0] in SERVED)
    # A traceback has to reach the user's terminal, and not the service's log.
    is_off = os.environ.get("NUCLEIC_COMMAND_SERVER") == "0" or os.environ.get("NUCLEIC_DEBUG")
    if not is_served or is_off or not _speaks_utf8():
        return None
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        if not _is_greeted(connection):
            return None
        code = _request(connection, arguments)
    finally:
        connection.close()
    return None if code == DECLINED else code


def home_folder() -> str:
    """Finds the home as `Home.locate` does, which takes too long to load."""
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    data = os.environ.get("XDG_DATA_HOME", "")
    default = f"{data if os.path.isabs(data) else usual}/nucleic"
    return os.path.expanduser(os.environ.get("NUCLEIC_HOME") or default)


def _speaks_utf8() -> bool:
    """A server reads and writes nothing else. A stream that was closed at the start is None."""
    encodings = [stream and stream.encoding for stream in (sys.stdin, sys.stdout, sys.stderr)]
    return {*encodings, sys.getfilesystemencoding()} == {"utf-8"}


def _is_greeted(connection: _socket.socket) -> bool:
    try:
        # On macOS, a stream that was opened as /dev/tty leads to the terminal of whoever uses it.
        if os.stat("/dev/tty").st_rdev in {os.fstat(each).st_rdev for each in (0, 1, 2)}:
            return False
        runtime = os.readlink(f"{home_folder()}/runtime")
        # The environment may hold keys, and after a reboot anyone can make this folder in /tmp.
        status = os.lstat(runtime)
        if status.st_uid != os.getuid() or status.st_mode & 0o077:
            return False
        connection.settimeout(_GREETING_S)
        connection.connect(f"{runtime}/cli")
        greeting = connection.recv(len(GREETING) + 1)
        connection.settimeout(None)
    except OSError:
        return False
    return greeting == GREETING


def _request(connection: _socket.socket, arguments: list[str]) -> int:
    was_interrupted = False

    def tell(message: bytes) -> None:
        try:
            connection.send(message)
        except OSError:
            return  # The answer, or the lack of one, says how the command ended.

    def interrupt(_number: int, _frame: object) -> None:
        nonlocal was_interrupted
        was_interrupted = True
        tell(INTERRUPT)

    def suspend(_number: int, _frame: object) -> None:
        tell(PAUSE)
        _signal.signal(_signal.SIGTSTP, _signal.SIG_DFL)
        _signal.raise_signal(_signal.SIGTSTP)
        _signal.signal(_signal.SIGTSTP, suspend)
        tell(CONTINUE)

    handlers = {_signal.SIGINT: interrupt, _signal.SIGTSTP: suspend}
    earlier = {number: _signal.getsignal(number) for number in handlers}
    earlier_mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, handlers)
    try:
        try:
            _send(connection, arguments)
        except OSError:
            return DECLINED  # A server begins nothing until it has the whole request.
        for number, handler in handlers.items():
            if earlier[number] != _signal.SIG_IGN:
                _signal.signal(number, handler)
        _signal.pthread_sigmask(_signal.SIG_UNBLOCK, handlers)
        try:
            answer = connection.recv(1)
        except OSError:
            answer = b""
    finally:
        _signal.pthread_sigmask(_signal.SIG_SETMASK, earlier_mask)
        for number, handler in earlier.items():
            _signal.signal(number, handler)
    if not answer:
        raise ServerLostError
    if answer[0] == DECLINED and was_interrupted:
        raise KeyboardInterrupt
    return answer[0]


def _send(connection: _socket.socket, arguments: list[str]) -> None:
    os.umask(umask := os.umask(0o077))
    request = marshal.dumps((arguments, dict(os.environ), umask))
    folder = os.open(".", os.O_RDONLY)
    try:
        descriptors = b"".join(each.to_bytes(4, sys.byteorder) for each in (0, 1, 2, folder))
        rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)
        connection.sendmsg([len(request).to_bytes(LENGTH_BYTES)], [rights])
        connection.sendall(request)
    finally:
        os.close(folder)
