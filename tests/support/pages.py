"""A small stand-in for the built page, and a plain HTTP client for it."""

import contextlib
import http.client
import json
from urllib.parse import urlsplit

from tests.support.waiting import PATIENCE_S

INDEX = b'<html><head><script src="./assets/app-1a.js"></script></head><body>Page</body></html>'
FILES = {
    "index.html": INDEX,
    "sw.js": b"// The service worker.",
    "manifest.webmanifest": b"{}",
    "icon.svg": b"<svg/>",
    "icon.png": b"\x89PNG",
    "assets/app-1a.js": b"console.log(1);\n" * 200,
    "assets/app-2b.css": b"body {}",
}


def small_page(harness):
    """Makes the page in the harness, and gives the [web] table that serves it."""
    for name, content in FILES.items():
        path = harness.root / "page" / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    return f"[web]\nfolder = {json.dumps(str(harness.root / 'page'))}\n"


def fetch(url, path="/", method="GET", **headers):
    """The path is sent exactly as given."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=PATIENCE_S)
    with contextlib.closing(connection):
        connection.request(
            method, path, headers={k.replace("_", "-"): v for k, v in headers.items()}
        )
        response = connection.getresponse()
        response.body = response.read()
    return response
