"""Opens the user's browser, without waiting for it."""

import html
import os
import subprocess
import sys
import threading
from pathlib import Path

from nucleic.store.files import replace_file

_REDIRECT = """<!doctype html>
<meta charset="utf-8">
<meta http-equiv="refresh" content="0;url={url}">
<title>Nucleic</title>
<a href="{url}">Open Nucleic</a>
"""


def open_privately(url: str, redirect_file: Path) -> None:
    """Other users can read a command line, so the browser gets a private file that leads on."""
    replace_file(redirect_file, _REDIRECT.format(url=html.escape(url)).encode(), durable=False)
    # `webbrowser` waits for some browsers to exit, and with TERM set it may choose a text browser.
    opener = subprocess.Popen(
        [sys.executable, "-I", "-m", "webbrowser", "-t", redirect_file.as_uri()],
        env={name: value for name, value in os.environ.items() if name != "TERM"},
        cwd="/",
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    threading.Thread(target=opener.wait, daemon=True).start()
