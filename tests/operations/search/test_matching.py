"""What a search finds, in which order, and how it shows it."""

import time
import unicodedata
from datetime import date
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nucleic.api import NucleicError
from nucleic.core.text.display import printable
from nucleic.core.transcript import events as e
from nucleic.operations.search import searching
from nucleic.store.transcript import writer
from tests.operations.search.stored import Stored, call

LONG_COMMAND = "echo " + "padding " * 50 + "&& terraform destroy"
SCREENSHOT = e.Attachment(name="shot.png", kind="image", media_type="image/png", size=1, sha256="0")
EVENTS = (
    e.PromptQueued(text="Fix the Café résumé in Łódź, Straße 5"),
    "Renamed parseHTTPResponse to get_user_name in src/billing/invoice_total.py.",
    "请修复数据库连接的问题。好，谢谢用户API接口",
    "ログイン画面のテストが失敗します。鍵がない",
    unicodedata.normalize("NFD", "ガイド 데이터베이스를 naïve") + " ｶﾞｲﾄﾞﾌﾞｯｸ ＦＵＬＬ",
    'cats AND dogs NEAR "birds" col:umn star* -minus',
    "Ошибка сборки ทดสอบระบบ परीक्षण GitHub URLs",
    call("Bash", LONG_COMMAND[:199] + "…", command=LONG_COMMAND),
    call("Write", "docs/intro.md", file_path="/work/tree/docs/intro.md", content="unsearched"),
    call("apply_patch", "a.rs…", changes=[{"path": "a.rs", "kind": {"move_path": "lib/moved.rs"}}]),
    e.PromptQueued(text="ring\x07 \x1b[31mcrimson\x1b[0m\nnext\0line \u202ereversed"),
    e.PromptQueued(text="look", attachments=(SCREENSHOT,)),
    e.PromptQueued(text="unsearched", origin="recovery"),
    e.TextDelta(text="unsearched"),
    e.Reasoning(text="unsearched"),
    e.ToolFinished(tool_id="t1", status="ok", output="unsearched"),
)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    stored = Stored(tmp_path_factory.mktemp("search"))
    stored.session("s1", *EVENTS)
    return stored


def highlighted(hit):
    return [text for text, is_match in hit.parts() if is_match]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("CAFE resume", ["Café", "résumé"]),
        ("strasse lodz", ["Łódź", "Straße"]),
        ("fíx", ["Fix"]),
        ("parsehttpresponse", ["parseHTTPResponse"]),
        ("http", ["HTTP"]),
        ("HttpResponse", ["HTTPResponse"]),
        ("GET_USER_NAME", ["get_user_name"]),
        ("user_name", ["user_name"]),
        ("user", ["user"]),
        ("src/billing/invoice_total.py", ["src/billing/invoice_total.py"]),
        ("invoice_total.py", ["invoice_total.py"]),
        ("库", ["库"]),
        ("连接", ["连接"]),
        ("问题 数据库", ["数据库", "问题"]),
        ("好，谢谢", ["好，谢谢"]),
        ("api接口", ["API接口"]),
        ("鍵", ["鍵"]),
        ("画面のテスト", ["画面のテスト"]),
        ("ガイドブック", ["ｶﾞｲﾄﾞﾌﾞｯｸ"]),
        ("데이터", [unicodedata.normalize("NFD", "데이터")]),
        ("naive full", ["nai\u0308ve", "ＦＵＬＬ"]),
        ("ОШИБКА ระบบ परीक्षण", ["Ошибка", "ระบบ", "परीक्षण"]),
        ("github urls", ["GitHub", "URLs"]),
        ("AND", ["AND"]),
        ("NEAR(dogs", None),
        ("NEAR dogs", ["dogs", "NEAR"]),
        ('"birds', ["birds"]),
        ("col:umn", ["col:umn"]),
        ("-minus star* ^cats +", ["cats", "star", "minus"]),
        ("cats\0dogs\udcff", ["cats", "dogs"]),
        ("terraform destroy", ["terraform", "destroy"]),
        ("/work/tree/docs/intro.md", ["work/tree/docs/intro.md"]),
        ("shot.png", ["shot.png"]),
        ("moved.rs", ["moved.rs"]),
        ("crimson next line reversed", ["crimson", "next", "line", "reversed"]),
        *(
            (absent, None)
            for absent in (
                *("cats OR horses", "cats NOT horses", "cat*", "words:cats", "cats café"),
                *("billing/src", "库数", "题好", "カイト", "unsearched", "claude"),
            )
        ),
    ],
)
def test_what_is_found_and_highlighted(sample, text, shown):
    hits = sample.client.search(text)
    assert [highlighted(hit) for hit in hits] == ([shown] if shown else [])
    assert all(hit.snippet.isprintable() for hit in hits)


def test_a_hit_names_its_event(sample):
    [hit] = sample.client.search("intro.md")
    [record] = [r for r in sample.client.events("s1") if r.seq == hit.seq]
    assert record.event == EVENTS[8]
    assert hit.to_dict() == {
        "session": "s1",
        "name": "s1",
        "seq": record.seq,
        "time": record.time,
        "kind": "tool_started",
        "snippet": "/work/tree/docs/intro.md",
        "matches": [[16, 24]],
        "tool": "Write",
        "agent": "claude",
        "repo": "/repo",
        "archived": False,
    }


@pytest.mark.parametrize(
    ("text", "options", "says"),
    [
        ("", {}, "no text"),
        (" \0\n", {}, "no text"),
        ('* " -', {}, "no letter or digit"),
        ("word " * 100_000, {}, "the limit is 1,000"),
        ("cats", {"limit": 0}, "0 hits"),
        ("cats", {"limit": 10**30}, "hits"),
        ("cats", {"since": "yesterday"}, "YYYY-MM-DD"),
        ("cats", {"repo": "a\0b"}, "not a usable path"),
    ],
    ids=range(8),
)
def test_a_bad_search_is_refused(sample, text, options, says):
    with pytest.raises(NucleicError, match=says) as refusal:
        sample.client.search(text, **options)
    assert refusal.value.exit_code == 2 and refusal.value.fix


def test_any_text_finds_itself(stored):
    stored.session("s1")

    @settings(max_examples=60, deadline=None)
    @given(st.text(st.characters(codec="utf-8") | st.sampled_from(' aZ_"*数が\u0301'), max_size=12))
    def check(text):
        text = f"x{text}"  # A search needs at least one letter.
        stored.append("s1", e.PromptQueued(text=text))
        hits = stored.client.search(text, limit=1000)
        assert max(hits, key=lambda hit: hit.seq).seq == stored.client.session("s1").seq
        assert all(hit.matches and printable(hit.snippet) == hit.snippet for hit in hits)

    check()


def test_a_large_row_is_searched_whole_and_shown_around_the_match(stored):
    filler = "A haystack of needles. " * 15_000
    folder = stored.session("s1", f"first {filler}the Needle is here. {filler}最后一句")
    [blob] = folder.blobs.iterdir()
    [hit] = stored.client.search("here needle")
    assert highlighted(hit) == ["Needle", "here"] and len(hit.snippet) <= 162
    assert hit.snippet.startswith("…") and hit.snippet.endswith("…")
    assert set(hit.snippet.strip("…").split()) <= set(f"{filler} the Needle is here.".split())
    assert stored.client.search("一句")[0].snippet.endswith("needles. 最后一句")

    blob.unlink()
    stored.home.search_index.unlink()
    assert stored.found("first") == [("s1", 2)]


def test_the_best_come_first_and_then_the_newest(stored):
    padding = "and some other words " * 20
    texts = ("rate limit, rate limit", f"rate limit {padding}", "limit the rate", "limit the rate")
    stored.session("s1", *texts)
    assert [hit.seq for hit in stored.client.search("rate limit")] == [2, 3, 5, 4]
    assert [hit.seq for hit in stored.client.search("rate limit", limit=1)] == [2]


def test_an_old_sentence_is_found_behind_many_newer_matches(stored):
    stored.session("s1", "the build is broken", *["broken is the build"] * searching.HITS_MAX)
    assert stored.client.search("the build is broken")[0].seq == 2


def test_filters(stored, tmp_path, monkeypatch):
    one, two, tree = (str(tmp_path / name) for name in ("one", "one-two", "tree"))
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Asia/Tokyo")
        time.tzset()
        midnight = time.mktime((2026, 3, 2, 0, 0, 0, 0, 0, 0))
        for id, at, agent, place in (
            ("a", midnight - 1, "claude", {"repo": one, "worktree": tree}),
            ("b", midnight, "codex", {"repo": one}),
            ("c", midnight, "claude", {"repo": two}),
        ):
            with mock.patch.object(writer, "time", mock.Mock(time=lambda at=at: at)):
                stored.session(id, "word", agent=agent, **place)
        cases = (
            ({"repo": one}, "ab"),
            ({"repo": f"{two}/src"}, "c"),
            ({"repo": tree}, "ab"),
            ({"repo": tmp_path}, ""),
            ({"agent": "claude"}, "ac"),
            ({"agent": 'cl" OR "\udcff'}, ""),
            ({"since": "2026-03-02"}, "bc"),
            ({"since": date(2026, 3, 3)}, ""),
            ({"since": "0001-01-01"}, "abc"),
            ({"repo": one, "agent": "codex", "since": "2026-03-02"}, "b"),
        )
        found = [(f, "".join(id for id, _ in stored.found("word", **f))) for f, _ in cases]
    time.tzset()
    assert found == list(cases)
