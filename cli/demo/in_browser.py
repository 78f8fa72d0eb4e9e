"""`nucleic demo --web`: the stand-in agents in the page."""

import time

from nucleic.api import NucleicError
from nucleic.cli.demo import workflow
from nucleic.cli.demo.playground import ROLES, cue_giver, playground
from nucleic.cli.demo.printer import DemoPrinter, Stopped
from nucleic.cli.output.screen import Screen
from nucleic.core.errors import Exit
from nucleic.store.config.user_config import Config
from nucleic.store.page import built_folder
from nucleic.sync.web.local import unused_port

_LOOK_S = 0.1
_WAITING_REQUESTS = 3


def show_page(screen: Screen, *, open_browser: bool) -> int:
    """Runs until a signal comes."""
    built_folder(Config())
    printer = DemoPrinter(screen)
    screen.line(screen.paint("Nucleic demo", "bold"))
    printer.say(f"Starting {len(ROLES)} stand-ins in a throwaway folder…", "dim")
    with printer.deferring_signals():
        try:
            with playground(printer) as box:
                workflow.start(box)
                printer.until("requests", lambda: len(box.client.approvals()) >= _WAITING_REQUESTS)
                # A port of its own keeps the demo out of the browser's storage for the real page.
                link = box.remotes.serve_page(
                    port=unused_port(), open_browser=open_browser, repo=box.repo
                )
                screen.line(f"\n{link.url}\n")
                printer.say("That link opens the page. Try anything in it; Ctrl-C ends the demo.")
                give_cues = cue_giver(box)
                while printer.signal is None:
                    give_cues()
                    time.sleep(_LOOK_S)
        except (Stopped, NucleicError):
            # After a signal, the error comes from a child that Ctrl-C also reached.
            if printer.signal is None:
                raise
    screen.line("\nThe demo has ended. For your own sessions: nucleic web")
    return Exit.DONE
