"""A short-lived program that delivers one notification. It uses the standard library alone.

As a process of its own it outlasts a worker that is leaving, and a receiver that hangs holds up
nothing. It reads its errands from stdin, and prints for each its name and what went wrong, or null.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from typing import Any


def run_program(argv: list[str], timeout_s: float) -> str | None:
    null = subprocess.DEVNULL
    child = subprocess.Popen(argv, stdin=null, stdout=null, stderr=null, start_new_session=True)
    try:
        code = child.wait(timeout_s)
    except subprocess.TimeoutExpired:
        os.killpg(child.pid, signal.SIGKILL)
        child.wait()
        return f"it took over {timeout_s:g} s"
    return f"it exited with code {code}" if code else None


class _NoRedirect(urllib.request.HTTPRedirectHandler):
    """The headers may hold a token, which is for the configured address alone."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def post(url: str, headers: dict[str, str], body: str, timeout_s: float) -> str | None:
    request = urllib.request.Request(url, body.encode(), headers)
    try:
        urllib.request.build_opener(_NoRedirect).open(request, timeout=timeout_s).close()
    except urllib.error.HTTPError as error:
        return f"it answered with status {error.code}"
    except urllib.error.URLError as error:
        return f"it could not be reached ({type(error.reason).__name__})"
    return None


def main() -> None:
    job = json.load(sys.stdin)
    timeout_s: float = job["timeout_s"]
    outcomes: dict[str, str | None] = dict.fromkeys(job["errands"], f"it took over {timeout_s:g} s")

    def deliver(name: str, errand: dict[str, Any]) -> None:
        try:
            if "argv" in errand:
                outcomes[name] = run_program(errand["argv"], timeout_s)
            else:
                outcomes[name] = post(errand["url"], errand["headers"], errand["body"], timeout_s)
        except Exception as error:  # Its text may quote the address, which is a secret on ntfy.
            outcomes[name] = f"it failed with {type(error).__name__}"

    threads = [threading.Thread(target=deliver, args=errand) for errand in job["errands"].items()]
    deadline = time.monotonic() + timeout_s + 1
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    with contextlib.suppress(OSError):  # Its sender may have left.
        os.write(1, json.dumps(outcomes).encode())
    os._exit(0)


if __name__ == "__main__":
    main()
