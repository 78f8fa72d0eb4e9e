import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nucleic.core.limits import MIB, NESTING_MAX
from nucleic.core.text.jsonlines import TOO_DEEP, Framer, Overlong, encode, parse

JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(st.lists(st.text("ab\n\r", max_size=12).map(str.encode)))
def test_lines_are_the_same_however_the_stream_is_cut(chunks):
    framer = Framer(line_bytes_max=5)
    whole = b"".join(chunks).split(b"\n")[:-1]
    expected = [line if len(line) <= 5 else Overlong(line[:5], len(line)) for line in whole]
    assert [line for chunk in chunks for line in framer.feed(chunk)] == expected


def test_only_lf_ends_a_line():
    line = "a\rb\u2028c\x0bd\x85e".encode()
    assert Framer().feed(line + b"\n") == [line]


def test_an_endless_line_takes_bounded_memory_and_the_next_one_is_read():
    framer = Framer(line_bytes_max=MIB)
    tracemalloc.start()
    try:
        for _ in range(200):
            framer.feed(b"x" * (MIB // 4))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    overlong, following = framer.feed(b"\nnext\n")
    assert (overlong.size, following) == (50 * MIB, b"next")
    assert peak < 8 * MIB


@given(JSON_VALUES)
def test_a_value_comes_back_from_its_one_line(value):
    line = encode(value)
    assert line.index(b"\n") == len(line) - 1
    assert parse(line) == value


@pytest.mark.parametrize(
    ("line", "value"),
    [
        (rb'"\ud83d"', "\ufffd"),
        (rb'{"\udc00": "\ud83d\ude42"}', {"\ufffd": "🙂"}),
        (b'"a\xffb"', "a\ufffdb"),
        (b"[NaN, Infinity]", [None, None]),
        (b"{}\r", {}),
    ],
)
def test_what_cannot_be_stored_is_replaced(line, value):
    assert parse(line) == value


@pytest.mark.parametrize("line", [b"", b"banner", b'{"a":', b"\x1b[0m{}", b"[" * 100_000])
def test_what_is_not_json_is_a_value_error(line):
    with pytest.raises(ValueError):  # noqa: PT011 - the wording is the parser's own.
        parse(line)


@pytest.mark.parametrize("depth", [NESTING_MAX + 1, 500])
def test_nesting_past_the_bound_is_cut_and_marked(depth):
    kept = "[" * NESTING_MAX + json.dumps(TOO_DEEP) + "]" * NESTING_MAX
    assert parse(b"[" * depth + b"]" * depth) == json.loads(kept)


def test_many_brackets_that_do_not_nest_are_left_alone():
    value = [{"text": "[" * 100}] * 100
    assert parse(encode(value)) == value
