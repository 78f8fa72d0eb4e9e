"""The text that each way of saving a file gives. Trust digests are taken from that text."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nucleic.core.text.decoding import decode_text

MARKED = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
LINES = st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\n\ufeff")))


@settings(deadline=None)
@given(LINES, st.sampled_from(["\n", "\r\n", "\r"]))
@example(["# coding: latin-1", "é"], "\n")
@example(["+/v8 starts as UTF-7 does"], "\n")
@example(["\x1b\x01\x02¤§¶" * 500], "\n")
def test_any_text_is_read_back_exactly(lines, newline):
    saved = newline.join(lines)
    for data in (saved.encode(), *(f"\ufeff{saved}".encode(each) for each in MARKED)):
        assert decode_text(data) == "\n".join(lines)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("one\ncafé".encode("cp1252"), "byte 0xE9 on line 2"),
        ("привет, как дела".encode("cp1251"), "older encoding"),
        ("whole".encode("utf-16")[:-1], "cut short"),
        ("plain".encode("utf-16-be"), "UTF-16 with no byte order mark"),
        ("日本語".encode("utf-16-le"), "not valid UTF-8"),
    ],
)
def test_an_encoding_is_never_guessed(data, cause):
    with pytest.raises(ValueError, match=cause):
        decode_text(data)
