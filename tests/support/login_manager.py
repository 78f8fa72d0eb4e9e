"""Stand-ins for `systemctl`, `loginctl` and `launchctl`, which never reach this machine's.

They run what the unit says, start it again when it fails, and stop it with TERM to the main pid.
"""

import codecs
import contextlib
import json
import os
import plistlib
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

PROGRAMS = {"systemd": ("systemctl", "loginctl"), "launchd": ("launchctl",)}


def words(line):
    """Splits a command line that has double quotes and C escapes."""
    found = re.findall(rb'"((?:\\.|[^"\\])*)"|(\S+)', os.fsencode(line))
    unescaped = (re.sub(rb"\\([$`])|(\\.)", rb"\1\2", quoted or bare) for quoted, bare in found)
    return [os.fsdecode(codecs.escape_decode(word)[0]) for word in unescaped]


def job_in(text):
    """The command and the environment in a unit or a plist."""
    if text.startswith("<?xml"):
        agent = plistlib.loads(text.encode())
        return agent["ProgramArguments"], agent["EnvironmentVariables"]
    text = text.replace("%%", "%")
    [command] = re.findall(r"^ExecStart=:(.*)", text, re.MULTILINE)
    assignments = [words(line)[0] for line in re.findall(r"^Environment=(.*)", text, re.MULTILINE)]
    return words(command), dict(assignment.split("=", 1) for assignment in assignments)


class StandIn:
    def __init__(self, folder):
        self._folder = Path(folder)

    @classmethod
    def on_path_of(cls, harness, name):
        stand_in = cls(harness.root / "manager")
        stand_in._folder.mkdir()
        stand_in.set(name=name, home=harness.env["HOME"], Linger="yes", KillUserProcesses="no")
        for program in PROGRAMS[name]:
            script = harness.root / "bin" / program
            command = shlex.join([sys.executable, "-P", __file__, str(stand_in._folder), program])
            script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            script.chmod(0o755)
        return stand_in

    def set(self, **values):
        """`refuses` lists the verbs that fail, or has "*" for a manager that is out of reach."""
        for name, value in values.items():
            draft = self._folder / f"draft-{os.getpid()}"
            draft.write_text(json.dumps(value))
            draft.replace(self._folder / name)

    def get(self, name):
        file = self._folder / name
        return json.loads(file.read_text()) if file.exists() else None

    def runs(self, pid):
        return psutil.Process(pid).ppid() == self.get("watcher")

    def answer(self, program, arguments):
        """Returns the exit code."""
        if program == "systemctl":
            assert arguments.pop(0) == "--user"
        verb, *rest = arguments
        self.set(was_called=True)
        if {verb, "*"} & set(self.get("refuses") or ()):
            print(f"Failed to {verb}: No medium found", file=sys.stderr)
            return 1
        match program, verb, rest:
            case "loginctl", "show-user" | "show-session", [*_, option]:
                name = option.removeprefix("--property=")
                print(f"{name}={self.get(name)}")
            case "systemctl", "enable", [file]:
                self.set(enabled=True, file=file)
            case "systemctl", "disable", [_]:
                self.set(enabled=False)
            case "systemctl", "start" | "stop", [unit]:
                if Path(self.get("file") or "").name != unit:
                    return 5
                self._start() if verb == "start" else self._stop()
            case "systemctl", "show" | "daemon-reload" | "reset-failed", _:
                pass
            case "launchctl", "enable", [_]:
                self.set(enabled=True)
            case "launchctl", "print", [target]:
                return 0 if target in (f"gui/{os.getuid()}", self.get("loaded")) else 113
            case "launchctl", "bootstrap", [domain, file] if not self.get("loaded"):
                label = plistlib.loads(Path(file).read_bytes())["Label"]
                self.set(loaded=f"{domain}/{label}", file=file)
                self._start()
            case "launchctl", "kickstart", [target] if target == self.get("loaded"):
                self._start()
            case "launchctl", "bootout", [target] if target == self.get("loaded"):
                self._stop()
                self.set(loaded=None)
            case _:
                return 64
        return 0

    def _start(self):
        if _lives(self.get("watcher")):
            return
        argv, env = job_in(Path(self.get("file")).read_text())
        watcher = subprocess.Popen(
            [sys.executable, "-P", __file__, str(self._folder), "watch", *argv],
            env=env | {"HOME": self.get("home")},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.set(watcher=watcher.pid)

    def _stop(self):
        if _lives(watcher := self.get("watcher")):
            os.kill(watcher, signal.SIGTERM)
        while _lives(watcher):
            time.sleep(0.01)
        self.set(watcher=None)


def _lives(pid):
    with contextlib.suppress(psutil.Error):
        return pid is not None and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def _watch(argv):
    stopping = []
    signal.signal(signal.SIGTERM, lambda *_: stopping.append(True))
    while not stopping:
        main = subprocess.Popen(argv, cwd="/")
        while main.poll() is None and not stopping:
            time.sleep(0.02)
        main.terminate()
        if main.wait() == 0:
            return


if __name__ == "__main__":
    _, folder, program, *arguments = sys.argv
    sys.exit(
        _watch(arguments) if program == "watch" else StandIn(folder).answer(program, arguments)
    )
