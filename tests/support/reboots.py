"""Makes a harness look as if its machine had been restarted."""

import shutil
import signal
from pathlib import Path

from nucleic.processes.system import boot_id
from tests.support.waiting import until


def reboot(nucleic):
    """Every process goes at once, with the runtime folder, and the old boot gets another id."""
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in nucleic.processes():
            process.signal(number)
    until(lambda: nucleic.processes() == [], "every process to end")
    shutil.rmtree((nucleic.home / "runtime").readlink())
    earlier = boot_id().encode()[::-1]
    files = [*nucleic.home.glob("sessions/*/*"), *nucleic.home.glob("workflows/*")]
    for file in filter(Path.is_file, files):
        file.write_bytes(file.read_bytes().replace(boot_id().encode(), earlier))
