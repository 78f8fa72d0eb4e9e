"""A home of stored sessions to search, with no service, agent or repository."""

from nucleic.api import Client
from nucleic.core.transcript import events as e
from nucleic.store.home import Home
from nucleic.store.sessions import archive
from nucleic.store.transcript.writer import TranscriptWriter
from tests.support.sample_events import PLACE, stored_session


def call(tool, summary, **given):
    return e.ToolStarted(tool_id="t1", tool=tool, summary=summary, input=given)


class Stored:
    """A session's name is its id, unless it is given one. A text stands for a reply."""

    def __init__(self, root):
        self.home = Home.at(root)
        self.notices = []
        self.client = Client(root, env={}, on_notice=self.notices.append)

    def session(self, id, *events, name=None, agent="claude", **place):
        return stored_session(
            self.home.root,
            *_as_events(events),
            session_id=id,
            name=name or id,
            agent=e.AgentSpec(name=agent, protocol="claude", command=(agent,)),
            place=PLACE.model_copy(update=place),
        )

    def append(self, id, *events):
        with TranscriptWriter(self.home.session(id)) as writer:
            writer.record(_as_events(events))

    def archive(self, id):
        self.append(id, e.SessionStopped(), e.SessionArchived())
        archive.mark(self.home, self.home.session(id))

    def found(self, text, **options):
        return sorted((hit.session, hit.seq) for hit in self.client.search(text, **options))

    def index_bytes(self):
        return b"".join(file.read_bytes() for file in self.home.root.glob("search.*"))


def _as_events(events):
    return [e.Message(text=each) if isinstance(each, str) else each for each in events]
