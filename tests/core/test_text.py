import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from nucleic.core.limits import PROMPT_BYTES_MAX
from nucleic.core.session.recovery import continuation
from nucleic.core.text.display import printable, revealed

hostile = st.text(st.sampled_from("\x1b[]0;m\x07\x9b\r\b\\a \n") | st.characters())


@given(hostile)
def test_nothing_that_a_terminal_acts_on_is_left(text):
    for shown in (printable(text), revealed(text)):
        assert all(char in "\n\t" or unicodedata.category(char) != "Cc" for char in shown)


def test_escapes_go_whole_and_an_approval_spells_them_out():
    assert printable("\x1b[31mred\x1b[0m \x1b]0;title\x07é") == "red é"
    assert revealed("ls\r\u202erm") == "ls\\r\\u202erm"


def test_a_continuation_fits_in_a_prompt_however_long_the_original():
    text = continuation(["é\n" * PROMPT_BYTES_MAX])
    assert len(text.encode()) <= PROMPT_BYTES_MAX
    assert "[cut]" in text
