"""The first program in a Linux sandbox that has a network. It needs only the standard library.

A socket belongs to the network in which it was made, whichever process holds it. So this program
makes listening sockets inside and hands them out to the proxy, which needs no help to serve them.
It then becomes the real program. A forked copy stays behind to make further sockets, through
which the user's browser reaches a server inside.
"""

import _socket  # Importing `socket` would add a third to this program's time and memory.
import os
import signal
import sys


def main() -> None:
    descriptor, ports, stays, *argv = sys.argv[1:]
    control = _socket.socket(fileno=int(descriptor))
    listeners = []
    for port in map(int, ports.split()):
        listeners += [(port, _listener(_socket.AF_INET, "127.0.0.1", port))]
        listeners += [(port, _listener(_socket.AF_INET6, "::1", port))]
    proxy = _listener(_socket.AF_INET, "127.0.0.1", 0)  # Made last, it cannot take a named port.
    listeners += [(0, proxy)]
    for port, listener in listeners:
        if listener is not None:
            _hand_out(control, port, listener)
    assert proxy is not None
    proxy_port = str(proxy.getsockname()[1])
    control.send(b"end")
    for _, listener in listeners:
        if listener is not None:
            listener.close()
    if stays == "stay" and os.fork() == 0:
        _make_sockets(control)
    control.close()
    # Bubblewrap ignores these, so that the real program has time to end by itself.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    for name, value in os.environ.items():
        if name.upper() in ("HTTP_PROXY", "HTTPS_PROXY"):
            os.environ[name] = value + proxy_port
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        sys.stderr.write(f"Cannot start {argv[0]} in the sandbox: {error.strerror}.\n")
        sys.exit(127)


def _listener(family: int, address: str, port: int) -> _socket.socket | None:
    """Returns None without IPv6, and for a port below 1024, which only the proxy then reaches."""
    try:
        listener = _socket.socket(family)
        listener.bind((address, port))
        listener.listen(_socket.SOMAXCONN)
    except OSError:
        return None
    return listener


def _hand_out(control: _socket.socket, label: int, made: _socket.socket) -> None:
    rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, made.fileno().to_bytes(4, sys.byteorder))
    control.sendmsg([str(label).encode()], [rights])


def _make_sockets(control: _socket.socket) -> None:
    """It ends with the sandbox. Until then it ignores SIGTERM, as bubblewrap does."""
    os.closerange(0, 3)
    try:
        _leave_python_out_of_name()
        while family := control.recv(16):
            try:
                made = _socket.socket(int(family))
            except OSError:
                control.send(b"none")
            else:
                _hand_out(control, 0, made)
                made.close()
    finally:
        os._exit(0)


def _leave_python_out_of_name() -> None:
    """Agents often stop their own servers with `pkill python`."""
    try:
        with open("/proc/self/comm", "wb", 0) as name:
            name.write(b"nucleic-ports")
    except OSError:
        return


if __name__ == "__main__":
    main()
