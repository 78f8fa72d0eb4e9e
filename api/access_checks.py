"""The doctor's check that the service, and so each agent, may read the user's folders."""

import contextlib
import os
import sys
from collections.abc import Iterator

from nucleic.api import service_probing
from nucleic.api.context import Caller
from nucleic.api.verdicts import Verdict, ok, problem, warning
from nucleic.store import listing
from nucleic.supervisor.installation import Installation


def folders(caller: Caller) -> Iterator[Verdict]:
    if not service_probing.can_be_asked(caller):
        if Installation.of(caller.home, caller.env) is not None:
            message = "The login service may have other rights than this terminal, and it can be "
            yield ok(f"{message}asked only while it runs.", "nucleic service start; nucleic doctor")
        return
    wanted = {session.repo for session in listing.current_sessions(caller.home) if session.repo}
    with contextlib.suppress(FileNotFoundError):
        wanted.add(os.getcwd())
    refused = service_probing.refused_folders(caller, sorted(wanted))
    if refused is None:
        yield warning(
            "The service did not say which folders it may read.",
            "if a dialog asks for access, answer it; otherwise: nucleic service restart",
        )
    elif not refused:
        yield ok("The service may read the current folder and each session's repository.")
    for folder in refused or ():
        yield problem(
            f"The service may not read {folder}, so its agents cannot work there.",
            "check that folder's permissions; on macOS, move it out of Desktop, Documents and "
            f"Downloads, or give {os.path.realpath(sys.executable)} Full Disk Access in System "
            "Settings; then: nucleic service restart",
        )
