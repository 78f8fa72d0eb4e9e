"""Whether a stand-in acts as if nobody had logged in."""

import os


def logged_out() -> bool:
    return os.environ.get("NUCLEIC_FAKE_LOGGED_OUT") == "1"
