import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nucleic.core import names
from nucleic.core.errors import NucleicError


@settings(max_examples=50)
@given(st.text())
@example("x.lock")
@example("修" * 90)
@example("-rf ../@{u}")
def test_any_prompt_gives_a_name_that_git_and_the_command_line_take(prompt):
    name = names.slug(prompt)
    names.check_label(name, "--name")
    subprocess.run(["git", "check-ref-format", f"refs/heads/nucleic/{name}"], check=True)


@pytest.mark.parametrize(
    "label", ["", "-x", "a b", "a/b", "a..b", "x.lock", "a.", "\x1b", "a" * 65]
)
def test_a_name_that_would_break_a_branch_or_a_path_is_refused(label):
    with pytest.raises(NucleicError, match="--name"):
        names.check_label(label, "--name")


@pytest.mark.parametrize(
    ("existing", "branch"),
    [
        ([], "nucleic/a"),
        (["nucleic"], "nucleic-2/a"),
        (["Nucleic/A"], None),
        (["nucleic/a/b"], None),
    ],
)
def test_a_branch_collides_with_none(existing, branch):
    assert names.branch_for("a", existing) == branch
