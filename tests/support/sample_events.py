"""Small, valid pieces of a transcript."""

from nucleic.core.session.fold import begin, fold
from nucleic.core.transcript import events as e
from nucleic.core.transcript.records import stamp, timestamp
from nucleic.store.home import Home
from nucleic.store.transcript import writer

BOOT = "boot-0"
PLACE = e.Place(
    repo="/repo",
    git_dir="/repo/.git",
    worktree="/worktree",
    branch="nucleic/task",
    base="trunk",
    base_commit="0" * 40,
)


def started(**fields):
    agent = e.AgentSpec(name="puppet", protocol="claude", command=("puppet",))
    return e.SessionStarted(
        **{"name": "task", "agent": agent, "place": PLACE, "boot_id": BOOT} | fields
    )


def rows(events, first=1):
    return [stamp("s1", seq, timestamp(seq), event) for seq, event in enumerate(events, first)]


def folded(*events):
    records = rows([started(), *events])
    return fold(begin(records[0]), records)


def stored_session(root, *events, session_id="s1", **fields):
    home = Home.at(root)
    home.create()
    folder = home.session(session_id)
    writer.create(folder, [started(**fields), *events])
    return folder
