"""A sandboxed agent that connects to hosts, which a proxy of the test's own stands in for."""

import shlex
import sys

from tests.support.vendor_hosts import answering

_FETCH = "import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).status)"


def fetching(*hosts):
    return "\n".join(
        f"RUN: {shlex.join([sys.executable, '-c', _FETCH, f'http://{h}/'])}" for h in hosts
    )


def users_proxy(closing):
    """Returns the variables that lead to it, and a list of the addresses that it is asked for."""
    reached = []
    port = closing.enter_context(answering(lambda url, _: reached.append(url) or {}))
    return {"HTTP_PROXY": f"http://127.0.0.1:{port}"}, reached
