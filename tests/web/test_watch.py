"""The page starts the watch on a pull request, shows it, and stops it."""

import shutil

import pytest

from tests.operations.pull_requests.github_server import github_for
from tests.support.repositories import git

pytestmark = [pytest.mark.long, pytest.mark.skipif(not shutil.which("gh"), reason="gh is missing")]


def test_a_watch_is_started_and_stopped(nucleic, new_tab, closing):
    hub = closing.enter_context(github_for(nucleic))
    hub.add_remote(nucleic.repo, "origin", "me/app", git(nucleic.repo, "branch", "--show-current"))
    session = nucleic.settle(nucleic.run("WRITE: a.txt a", approve="auto"))
    tab = new_tab().pair()
    tab.open_session(session, "Merge")
    tab.press("Pull request…")
    tab.dialog.get_by_role("checkbox", name="Watch it").check()
    tab.press("Push and open", tab.dialog)
    tab.page.get_by_role("region", name="Watch").get_by_text("0 of 5 fixes used").wait_for()
    tab.press("Stop watching")
    tab.see_no("fixes used")
    assert nucleic.show(session).watch == "ended"
