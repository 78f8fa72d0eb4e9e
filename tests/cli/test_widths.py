"""Measuring and cutting text by terminal columns."""

import subprocess
import sys

import pytest
from rich.cells import cell_len

from nucleic.cli.views import widths
from nucleic.cli.views.widths import columns, fit, wrapped

FAMILY = "👨\u200d👩\u200d👧\u200d👦"


@pytest.mark.parametrize("text", [FAMILY, "👍🏽", "❤\ufe0f", "界", "e\u0301e\u0301"])
def test_what_is_drawn_in_two_columns_is_measured_and_kept_whole(text):
    assert columns(text) == 2
    assert wrapped(text * 3, 4) == [text * 2, text]
    assert fit(text * 3, 5) == text * 2 + "…"


@pytest.mark.parametrize(("width", "shown"), [(-1, ""), (0, ""), (1, "…"), (2, "…"), (3, "界…")])
def test_a_cut_fits_the_narrowest_widths(width, shown):
    assert fit("界界", width) == shown


def test_the_symbols_that_skip_measuring_are_one_column_wide():
    assert {cell_len(each) for each in widths._ONE_COLUMN if each.isprintable()} == {1}


def test_cutting_ascii_does_not_load_rich():
    code = (
        "import sys; from nucleic.cli.views.widths import columns, fit;"
        "print(columns(fit('a long name', 6) + ' · ✓'), 'rich' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-P", "-c", code]) == b"10 False\n"
