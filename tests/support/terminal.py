"""Runs a command on a pseudo-terminal, and reads its screen as a person would."""

import os
import pty
import select
import subprocess
import sys
import termios

import pyte

from tests.support.waiting import until

# Makes the pty the controlling terminal, so that Ctrl-C is a real one.
_LOGIN = "import os, sys; os.login_tty(os.dup(0)); os.execv(sys.argv[1], sys.argv[1:])"


class _Screen(pyte.Screen):
    def select_graphic_rendition(self, *attributes, private=False):
        if not private:  # Gemini CLI asks about key modifiers so, which pyte cannot take.
            super().select_graphic_rendition(*attributes)


class Terminal:
    def __init__(self, argv, env, cwd, columns=100, typed_ahead="", rows=100):
        self.raw = b""
        self._screen = _Screen(columns, rows)
        self._stream = pyte.ByteStream(self._screen)
        self._master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (rows, columns))
        self.type(typed_ahead)
        self.process = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _LOGIN, *argv],
            stdin=slave,
            env={"TERM": "xterm-256color"} | env,
            cwd=cwd,
        )
        os.close(slave)

    @property
    def text(self):
        self._read()
        return "\n".join(row.rstrip() for row in self._screen.display).rstrip()

    @property
    def is_line_buffered(self):
        return bool(termios.tcgetattr(self._master)[3] & termios.ICANON)

    def is_bold(self, text):
        rows = enumerate(self.text.split("\n"))
        return any(self._screen.buffer[y][row.index(text)].bold for y, row in rows if text in row)

    def wait_for_output(self, timeout_s):
        select.select([self._master], [], [], timeout_s)

    def type(self, keys):
        os.write(self._master, keys.encode())

    def see(self, *texts):
        until(lambda: all(t in self.text for t in texts), lambda: f"{texts} in:\n{self.text}")

    def see_last(self, row):
        until(lambda: self.text.endswith("\n" + row), lambda: f"{row!r} to end:\n{self.text}")

    def exit_code(self):
        until(lambda: self._read() or self.process.poll() is not None, lambda: self.text)
        self._read()
        return self.process.returncode

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._master)

    def _read(self):
        while select.select([self._master], [], [], 0)[0]:
            try:
                data = os.read(self._master, 65536)
            except OSError:  # How Linux says that the other end has closed.
                data = b""
            if not data:
                return
            self.raw += data
            self._stream.feed(data)
