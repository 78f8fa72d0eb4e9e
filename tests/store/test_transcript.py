import json
import resource
import signal
import tempfile

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nucleic.core.limits import ROW_BYTES_MAX
from nucleic.core.transcript import events as e
from nucleic.store.files import DiskFull
from nucleic.store.home import Home
from nucleic.store.sessions import listing
from nucleic.store.transcript.loading import load, replay
from nucleic.store.transcript.reader import Damaged, Reader, record_at
from nucleic.store.transcript.writer import TranscriptWriter
from tests.support.sample_events import stored_session


def deltas(count, size=1):
    return [e.TextDelta(text=f"{number} " * size) for number in range(count)]


def shown(folder):
    return listing.session(Home.at(folder.path.parent.parent), folder)


@pytest.fixture
def folder(tmp_path):
    return stored_session(tmp_path, e.Message(text="hello"))


def test_reading_starts_after_any_seq(tmp_path):
    folder = stored_session(tmp_path, *deltas(300), *deltas(3, 30_000), *deltas(300))
    for after in range(0, 610, 3):
        rows = Reader(folder, after).read()
        assert getattr(next(rows, None), "seq", None) == (after + 1 if after < 604 else None)


@given(texts=st.lists(st.text(), max_size=5))
def test_any_text_comes_back_as_it_went_in(texts):
    with tempfile.TemporaryDirectory() as root:
        folder = stored_session(root, *(e.PromptQueued(text=text) for text in texts))
        assert [row.event.text for row in Reader(folder, 1).read()] == texts
        assert load(folder) == replay(folder)


DELTAS = st.builds(
    e.TextDelta,
    text=st.text() | st.sampled_from(['a "b"\n', "\x1b[1m", "x" * ROW_BYTES_MAX]),
    subagent=st.none() | st.text(),
)


@settings(max_examples=20)
@given(streamed=st.lists(DELTAS, min_size=1, max_size=3))
@example(streamed=[e.TextDelta(text='é "a"\n'), e.TextDelta(text="", subagent='"')])
def test_streamed_text_is_stored_alike_with_or_without_other_events(streamed):
    def stored(events):
        published = []
        with tempfile.TemporaryDirectory() as root:
            folder = stored_session(root)
            with TranscriptWriter(folder, published.extend) as journal:
                journal.record(events)
            lines = folder.transcript.read_bytes().splitlines()[1:]
        rows = zip(published, lines, strict=True)
        return [
            (
                row.event,
                row.blob,
                *(each.replace(row.time.encode(), b"") for each in (row.line, line)),
            )
            for row, line in rows
        ]

    assert stored(streamed) == stored([*streamed, e.Message(text="done")])[:-1]


def test_the_private_member_is_on_disk_and_nowhere_else(folder):
    published = []
    with TranscriptWriter(folder, published.extend) as journal:
        journal.record([e.TurnStarted()], private={"nonce": "secret"})
    assert b"secret" in folder.transcript.read_bytes()
    assert [row.line for row in Reader(folder, 2).read()] == [row.line for row in published]
    assert b"secret" not in published[0].line + folder.snapshot.read_bytes()


def test_a_large_event_goes_to_a_blob_and_comes_back_whole(folder):
    text = "é" * ROW_BYTES_MAX
    request = e.ApprovalRequested(id="s1-1", tool="Write", summary="x", input={"content": text})
    with TranscriptWriter(folder) as journal:
        journal.record([e.Message(text=text), request])
        live = journal.state
    assert folder.transcript.stat().st_size < ROW_BYTES_MAX
    assert (record_at(folder, 3).event.text, record_at(folder, 4).event) == (text, request)
    assert b"\n" not in record_at(folder, 3).line
    assert replay(folder).state == live


@pytest.mark.parametrize("tail", [b'{"session":"s1","seq":3,"ti', b"\0" * 100, b"{broken\n"])
def test_a_torn_tail_is_unseen_by_readers_and_set_aside_by_the_next_writer(folder, tail):
    with folder.transcript.open("ab") as file:
        file.write(tail)
    assert (shown(folder).health, load(folder).state.seq) == ("ok", 2)
    with TranscriptWriter(folder) as journal:
        journal.record([e.Message(text="after")])
    assert [row.kind for row in Reader(folder, 2).read()] == ["notice", "message"]
    assert [file.read_bytes() for file in folder.path.glob("torn-*")] == [tail]


def test_a_write_that_runs_out_of_room_keeps_only_whole_rows(folder):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    with TranscriptWriter(folder) as journal:
        resource.setrlimit(
            resource.RLIMIT_FSIZE, (folder.transcript.stat().st_size + 250, limits[1])
        )
        try:
            with pytest.raises(DiskFull) as full:
                journal.record(deltas(5))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert full.value.stored == 2
        journal.record(deltas(5)[2:])
    assert [row.event for row in Reader(folder, 2).read()] == deltas(5)


@pytest.mark.parametrize("snapshot", [b"", b"[]", b'{"offset": -1}', None, "of another transcript"])
def test_a_snapshot_that_does_not_match_is_not_believed(folder, snapshot):
    if snapshot is None:
        folder.snapshot.unlink()
    elif isinstance(snapshot, str):
        folder.snapshot.write_bytes(folder.snapshot.read_bytes().replace(b"hello", b"stale"))
        folder.transcript.write_bytes(folder.transcript.read_bytes().replace(b"Z", b"z"))
    else:
        folder.snapshot.write_bytes(snapshot)
    assert load(folder).state.last_message.text == shown(folder).last_message == "hello"


def test_a_listing_is_current_even_when_the_snapshot_lags(folder):
    with TranscriptWriter(folder) as journal:
        journal.record(deltas(3))
        assert shown(folder).seq == 5
        journal.record([e.SessionStopped()])
        assert shown(folder).status == "stopped"


def test_a_kind_from_a_newer_version_is_kept_and_a_newer_format_is_refused(folder, tmp_path):
    row = {"session": "s1", "seq": 3, "time": "t", "kind": "novel", "detail": 1}
    with folder.transcript.open("a") as file:
        file.write(json.dumps(row) + "\n")
    assert json.loads(record_at(folder, 3).line) == row
    assert load(folder).state.seq == 3
    with pytest.raises(Damaged, match="newer version"):
        load(stored_session(tmp_path, session_id="s2", format=99))


@pytest.mark.parametrize(
    "damage",
    [
        lambda rows: [],
        lambda rows: rows[1:],
        lambda rows: [rows[0], b"x\n", *rows[2:]],
        lambda rows: [rows[0], *rows[2:]],
    ],
)
def test_a_damaged_session_is_shown_as_such_and_the_others_load(tmp_path, damage):
    folder = stored_session(tmp_path, *deltas(3))
    stored_session(tmp_path, session_id="s2", name="sound")
    folder.transcript.write_bytes(b"".join(damage(folder.transcript.read_bytes().splitlines(True))))
    health = {s.name: (s.health, s.exit_code) for s in listing.sessions(Home.at(tmp_path))}
    assert health == {"task": ("damaged", 4), "sound": ("ok", 0)}


@given(
    edits=st.lists(
        st.tuples(
            st.integers(0, 2000),
            st.integers(0, 40),
            st.binary(max_size=8) | st.sampled_from([b"\n", b"null", b"[]", b'"', b"1"]),
        ),
        max_size=4,
    ),
    after=st.integers(0, 8),
    in_snapshot=st.booleans(),
)
def test_whatever_the_bytes_a_reader_gives_rows_in_order_or_says_damaged(edits, after, in_snapshot):
    with tempfile.TemporaryDirectory() as root:
        folder = stored_session(root, e.PromptQueued(text="x"), e.TurnStarted(prompt=2), *deltas(4))
        victim = folder.snapshot if in_snapshot else folder.transcript
        data = bytearray(victim.read_bytes())
        for at, length, replacement in edits:
            data[at % len(data) : at % len(data) + length] = replacement
        victim.write_bytes(data)
        seqs = []
        try:
            for row in Reader(folder, after).read():
                seqs.append(row.seq)
        except Damaged:
            assert not in_snapshot
        assert seqs == list(range(after + 1, after + 1 + len(seqs)))
        assert shown(folder).id == "s1"


@pytest.mark.parametrize(
    "tail",
    [b'{"session":"s1","seq":3,"time":"1999', b'{"session":"s1","seq":3,"half":[[['],
    ids=["would parse", "would not"],
)
def test_a_reader_never_joins_a_torn_tail_to_the_row_that_replaces_it(folder, tail):
    with folder.transcript.open("ab") as file:
        file.write(tail)
    rows = Reader(folder).read()
    assert [next(rows).seq, next(rows).seq] == [1, 2]
    stored = []
    with TranscriptWriter(folder, stored.extend) as journal:
        journal.record([e.Message(text="after")])
    assert [row.line for row in rows] == [row.line for row in stored]
