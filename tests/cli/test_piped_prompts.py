"""A piped prompt reaches the agent as the same text, however it was saved."""

import codecs

import pytest

TEXT = "Fix café, cafe\u0301 and “this”\u00a0one \nИсправь 修复 고쳐 أصلح 👨\u200d💻\n"
CRLF = TEXT.replace("\n", "\r\n")
SAVED = [
    TEXT.encode("utf-8-sig"),
    CRLF.encode(),
    codecs.BOM_UTF16_LE + CRLF.encode("utf-16-le"),
    codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
    TEXT.encode("utf-32"),
]
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


@pytest.mark.long
def test_the_agent_gets_the_same_text(nucleic):
    started = nucleic.json("run", "-", "-d", "--name", "piped", stdin=TEXT, env=ASCII_LOCALE)
    session = nucleic.client.session(started["id"])
    for data in SAVED:
        nucleic.cli("send", session.id, "-", stdin=data)
    nucleic.settle(session)
    assert nucleic.prompts_received(session) == [TEXT] * (1 + len(SAVED))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("one\ncafé".encode("cp1252"), "byte 0xE9 on line 2"),
        ("fix it".encode("utf-16-le"), "UTF-16 with no byte order mark"),
        (codecs.BOM_UTF8 + b"\r\n", "empty"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(unstarted, data, cause):
    done = unstarted.cli("run", "-", stdin=data, code=None)
    assert done.returncode != 0 and cause in done.stderr
    assert unstarted.client.sessions() == []
