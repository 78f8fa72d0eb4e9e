"""A short-lived program that delivers one notification. It uses only the standard library.

It is a separate process, so it can outlive its worker, and a receiver that hangs delays nothing. It
reads one delivery for each channel from stdin, which is a program to run or a URL to post to. It
then prints each channel's name with its error, or null. The worker may have exited by then, so it
also saves each channel's latest failure in a file.
"""

import contextlib
import json
import os
import signal
import ssl
import subprocess
import sys
import tempfile
import threading
import time
import urllib.error
import urllib.request
from typing import Any

_COMPLAINT_BYTES_MAX = 300


def run_program(argv: list[str], timeout_s: float, quotes_errors: bool) -> str | None:
    null = subprocess.DEVNULL
    # Use a file, because a child of the program could hold a pipe open.
    with tempfile.TemporaryFile() if quotes_errors else open(os.devnull, "r+b") as errors:
        child = subprocess.Popen(
            argv, stdin=null, stdout=null, stderr=errors, start_new_session=True
        )
        try:
            code = child.wait(timeout_s)
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            child.wait()
            return f"it took over {timeout_s:g} s"
        said = os.pread(errors.fileno(), _COMPLAINT_BYTES_MAX, 0).decode(errors="replace")
    if code == 0:
        return None
    complaint = "".join(filter(str.isprintable, " ".join(said.split()))).rstrip(".")
    return f"it exited with code {code}" + (f" ({complaint})" if complaint else "")


class _NoRedirect(urllib.request.HTTPRedirectHandler):
    """Refuses redirects, because the headers may hold a token meant only for the configured URL."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def post(
    url: str, headers: dict[str, str], body: str, roots: str | None, timeout_s: float
) -> str | None:
    request = urllib.request.Request(url, body.encode(), headers)
    https = urllib.request.HTTPSHandler(
        context=ssl.create_default_context(cafile=roots) if roots else None
    )
    try:
        urllib.request.build_opener(_NoRedirect, https).open(request, timeout=timeout_s).close()
    except urllib.error.HTTPError as error:
        return f"it answered with status {error.code}"
    except urllib.error.URLError as error:
        return f"it could not be reached ({type(error.reason).__name__})"
    return None


def keep_failure(folder: str, channel: str, failure: str | None) -> None:
    """Saves a channel's failure in a file, or removes the file after a success."""
    path = os.path.join(folder, channel)
    with contextlib.suppress(OSError):
        if failure is None:
            os.unlink(path)
        else:
            with contextlib.suppress(FileExistsError):
                os.mkdir(folder, 0o700)
            with open(path, "w", encoding="utf-8") as file:
                file.write(failure)


def main() -> None:
    job = json.load(sys.stdin)
    timeout_s: float = job["timeout_s"]
    deliveries = job["errands"]  # Workers of version 0.1.0 send this key, and no "failures".
    outcomes: dict[str, str | None] = dict.fromkeys(deliveries, f"it took over {timeout_s:g} s")

    def deliver(name: str, delivery: dict[str, Any]) -> None:
        try:
            if "argv" in delivery:
                outcomes[name] = run_program(
                    delivery["argv"], timeout_s, delivery.get("quotes_errors", False)
                )
            else:
                request = delivery["url"], delivery["headers"], delivery["body"]
                outcomes[name] = post(*request, delivery.get("roots"), timeout_s)
        except Exception as error:  # The error's text may quote the URL, which is a secret on ntfy.
            outcomes[name] = f"it failed with {type(error).__name__}"

    threads = [threading.Thread(target=deliver, args=each) for each in deliveries.items()]
    deadline = time.monotonic() + timeout_s + 1
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    if job.get("failures") is not None:
        for name, failure in outcomes.items():
            keep_failure(job["failures"], name, failure)
    with contextlib.suppress(OSError):  # The worker may have exited.
        os.write(1, json.dumps(outcomes).encode())
    os._exit(0)


if __name__ == "__main__":
    main()
