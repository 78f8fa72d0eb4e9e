"""The doctor's check that the service, and so each agent, may read the user's folders."""

import contextlib
import os
import sys
from collections.abc import Iterator

from nucleic.operations.caller import Caller
from nucleic.operations.doctor.findings import Verdict, ok, problem, warning
from nucleic.operations.service import probes
from nucleic.store.sessions import listing
from nucleic.supervisor.login.installation import Installation


def folders(caller: Caller) -> Iterator[Verdict]:
    if not probes.can_be_asked(caller):
        if Installation.of(caller.home, caller.env) is not None:
            message = "The login service may have other rights than this terminal, and it can be "
            yield ok(f"{message}asked only while it runs.", "nucleic service start; nucleic doctor")
        return
    wanted = {session.repo for session in listing.current_sessions(caller.home) if session.repo}
    with contextlib.suppress(FileNotFoundError):
        wanted.add(os.getcwd())
    refused = probes.refused_folders(caller, sorted(wanted))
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
