"""Shows 30 stand-in agents on a real Nomad cluster of three nodes: `make cluster-demo`.

It starts itself again under scripts/isolated, so Nomad can reach no network, and every process
ends with the demo.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

import psutil

from nucleic.api import NucleicError
from nucleic.cli.demo.printer import DemoPrinter
from nucleic.cli.output.screen import Screen
from tests.support.harness import Harness
from tests.support.nomad import Rig
from tests.support.repositories import git
from tests.support.tools import NOMAD_BIN

ISOLATED = Path(__file__).with_name("isolated")
PATIENCE_S = 300
NODE_MEMORY_MB = 4352  # Room for four sessions, so that a small machine can play all the nodes.
FRUITS = (
    *("apples", "apricots", "bananas", "cherries", "coconuts", "currants", "damsons", "dates"),
    *("figs", "grapes", "guavas", "kiwis", "kumquats", "lemons", "limes", "lychees", "mangoes"),
    *("medlars", "melons", "nectarines", "olives", "oranges", "papayas", "peaches", "pears"),
    *("persimmons", "pineapples", "plums", "quinces", "tangerines"),
)
NO_NOMAD = """\
This demo needs Nomad, which Nucleic does not ship. Do one of these, and then run it again:
  - Put `nomad` on PATH: https://developer.hashicorp.com/nomad/install
  - If you have micromamba, run `make build/nomad/bin/nomad`, which installs it in that folder."""
NO_NAMESPACES = """\
This demo needs Linux, with `unshare` and `setpriv` (util-linux), `ip` (iproute2), and the right to
make user namespaces. `make demo` needs none of these."""


def prompt_for(fruit):
    return f"Write the page for {fruit}"


class Demo:
    def __init__(self, printer, harness):
        self._printer, self._harness, self._gate = printer, harness, harness.gate()

    def tell(self):
        printer, root = self._printer, self._harness.root
        scripts = {
            prompt_for(fruit): f"HOLD: {self._gate}\nWRITE: {fruit}.md We sell {fruit}."
            for fruit in FRUITS
        }
        (file := root / "scripts.json").write_text(json.dumps(scripts))
        printer.chapter("1. A Nomad server and three clients start, with ACLs on")
        node_env = {"NUCLEIC_FAKE_SCRIPTS": str(file)}
        with Rig(root / "nomad", memory=NODE_MEMORY_MB, node_env=node_env) as rig:
            rig.introduce(self._harness)
            printer.say(f"$ export NOMAD_ADDR={rig.env['NOMAD_ADDR']} NOMAD_TOKEN=...", "dim")
            self._show("cluster", "up")
            self._start(rig.nodes)
            self._finish(rig.nodes)
            self._land()
            printer.chapter("5. Nucleic leaves the cluster")
            self._show("cluster", "down")

    def _start(self, nodes):
        printer = self._printer
        printer.chapter(f"2. {len(FRUITS)} sessions start, which is more than the nodes can hold")
        printer.say(
            f'$ nucleic run -d "{prompt_for(FRUITS[0])}" --name {FRUITS[0]} --cluster', "dim"
        )
        printer.say("The same follows for each page. The agents wait until all have been sent.")
        sessions = []
        for fruit in FRUITS:
            printer.pause(0)
            session = self._harness.run(prompt_for(fruit), name=fruit, approve="auto", cluster=True)
            printer.quote(fruit, "cyan" if session.host else "yellow", session.host or "queued")
            sessions.append(session)
        self._show("cluster", "status")
        hosts = Counter(each.host for each in sessions)
        printer.claim(all(hosts[node.name] for node in nodes), "Every node has a share.")
        self._show("ls", "--status", "queued")
        queued = self._harness.client.sessions(status="queued")
        printer.claim(
            bool(queued) and all("exhausted" in (each.reason or "") for each in queued),
            f"{len(queued)} are queued. {queued[0].reason if queued else ''}",
        )

    def _finish(self, nodes):
        printer, client = self._printer, self._harness.client
        printer.chapter("3. The agents finish, and the queued sessions take their room")
        self._gate.touch()
        for fruit in FRUITS:
            printer.until(
                f"the page for {fruit}",
                lambda fruit=fruit: any(s.name == fruit for s in client.sessions(status="idle")),
                poll_s=0.25,
            )
        self._show("cluster", "status")
        turns = [session.turns for node in nodes for session in node.sessions()]
        printer.claim(
            turns == [1] * len(FRUITS), f"All {len(FRUITS)} have run, and each only once."
        )

    def _land(self):
        printer, repo = self._printer, self._harness.repo
        printer.chapter("4. All the work lands in the repository on this machine")
        printer.say(f"$ nucleic merge {' '.join(FRUITS[:3])} ...", "dim")
        for fruit in FRUITS:
            printer.pause(0)
            [result] = self._harness.client.merge(fruit)
            if result.outcome != "landed":
                printer.claim(False, f"{fruit} has landed. {result.message}")
        printer.say("$ git log --oneline", "dim")
        self._print(git(repo, "log", "--oneline"))
        printer.claim(
            all((repo / f"{fruit}.md").exists() for fruit in FRUITS),
            f"The checkout has all {len(FRUITS)} pages, and no node needed a clone or a forge.",
        )

    def _show(self, *args):
        self._printer.pause()
        self._printer.say(f"$ nucleic {' '.join(args)}", "dim")
        self._print(self._harness.cli(*args, timeout=PATIENCE_S).stdout)

    def _print(self, text):
        for line in text.splitlines():
            self._printer.say(f"  {line}")


@contextlib.contextmanager
def temporary_machine(root):
    harness = Harness(root)
    # A service that the client starts from this process must not inherit this machine's.
    with mock.patch.dict(os.environ, HOME=harness.env["HOME"]):
        try:
            yield harness
        finally:
            harness.close()


def others_running():
    """Only the demo's processes are in this namespace, and the first is the shell that ran it."""
    found = psutil.process_iter(["status"])
    return [p for p in found if p.pid not in (1, os.getpid()) and p.info["status"] != "zombie"]


def perform():
    printer = DemoPrinter(screen := Screen.of(sys.stdout))
    screen.line(screen.paint("Nucleic on a cluster", "bold"))
    screen.line("The agents are scripted stand-ins. Nomad, the three nodes and git are real.")
    with printer.deferring_signals():
        try:
            with (
                tempfile.TemporaryDirectory(prefix="nucleic-demo-", dir="/tmp") as folder,
                temporary_machine(Path(folder).resolve()) as harness,
            ):
                Demo(printer, harness).tell()
        except Exception as error:
            # After a signal, the error may come from a child that Ctrl-C also reached.
            if printer.signal is not None:
                screen.line("\nThe demo was stopped.")
            elif isinstance(error, NucleicError):
                return f"{error.message}\n{error.fix}"
            else:
                raise
        is_clean = not others_running() and not os.path.exists(folder)
        printer.claim(is_clean, "Every process has ended, and the folder is removed.")
    if printer.signal is not None:
        return 128 + printer.signal
    screen.line("\nNow with your own cluster: docs/guides/cluster.md")
    return 0


def main():
    if os.environ.get("NUCLEIC_TEST_ISOLATED") == "1":
        return perform()
    if sys.platform != "linux":
        return NO_NAMESPACES
    if not shutil.which("nomad", path=f"{NOMAD_BIN}{os.pathsep}{os.environ['PATH']}"):
        return NO_NOMAD
    if subprocess.run([ISOLATED, "true"]).returncode:
        return NO_NAMESPACES
    return os.execv(ISOLATED, [ISOLATED, sys.executable, "-m", "scripts.cluster_demo"])


if __name__ == "__main__":
    sys.exit(main())
