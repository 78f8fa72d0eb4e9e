"""Fills a home with archived sessions: clones of one that was really run and removed."""

import json
import time

from nucleic.core import names
from nucleic.store import usage
from nucleic.store.home import Home
from nucleic.store.transcript import snapshot
from tests.support.waiting import until

_DAYS = 100
_PATIENCE_S = 600


def fill_archive(harness, count):
    """Each has an id, a name and a day of spending of its own. The service indexes them itself."""
    home, name = Home.at(harness.home), "old-{:05}".format
    model = harness.settle(harness.run("SAY: hello", name=name(0)))
    harness.client.remove(model.id)
    folder = home.session(model.id)
    files = {file.name: file.read_bytes() for file in folder.path.iterdir() if file.is_file()}
    [share] = home.usage.glob(f"*/{model.id}.json")
    page = (home.metrics / f"session-{model.id}.json").read_bytes()  # `rm` has counted it.
    for number in range(1, count):
        clone = home.session(names.session_id(name(number)))
        _clone(files, clone, {model.id: clone.id, model.name: name(number)})
        _clone_page(page, clone, home.metrics / f"session-{clone.id}.json")
        day = home.usage / usage.day_of(time.time() - 86400 * (number % _DAYS))
        day.mkdir(0o700, exist_ok=True)
        (day / f"{clone.id}.json").write_bytes(share.read_bytes())
    harness.client.restart_service()
    until(lambda: (home.archived / max(home.session_ids())).exists(), "the index", _PATIENCE_S)
    assert len(home.archived_ids()) == count


def _clone(files, folder, renamed):
    folder.path.mkdir(0o700)
    for old, new in renamed.items():
        files = {name: data.replace(old.encode(), new.encode()) for name, data in files.items()}
    saved, rows = json.loads(files[folder.snapshot.name]), files[folder.transcript.name]
    saved["row_hash"] = snapshot.row_hash(rows[: saved["offset"]][-saved["row_bytes"] :])
    for name, data in (files | {folder.snapshot.name: json.dumps(saved).encode()}).items():
        (folder.path / name).write_bytes(data)


def _clone_page(page, folder, file):
    saved = json.loads(page) | {"token": folder.id}
    last_row = folder.transcript.read_bytes()[-saved["position"]["row_bytes"] :]
    saved["position"]["row_hash"] = snapshot.row_hash(last_row)
    file.write_text(json.dumps(saved))
