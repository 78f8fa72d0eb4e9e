"""Your own agents on real models. It spends money, so it runs only with `make test-live`."""

import os
import shutil
from pathlib import Path

import pytest

from nucleic.api import Client
from tests.support.repositories import make_repository
from tests.support.waiting import until

TOKENS_MAX = int(os.environ.get("NUCLEIC_LIVE_TOKENS", 200_000))

pytestmark = pytest.mark.skipif(
    os.environ.get("NUCLEIC_LIVE") != "1" or "CI" in os.environ, reason="run: make test-live"
)


@pytest.mark.timeout(300)
def test_a_real_model_writes_a_file_in_its_worktree(tmp_path, agent):
    if shutil.which(agent) is None:
        pytest.skip(f"{agent} is not installed")
    client, repo = Client(tmp_path / "home"), make_repository(tmp_path / "repo")

    def needs_nothing_more():
        now = client.session(session.id)
        assert (now.tokens_in or 0) + (now.tokens_out or 0) <= TOKENS_MAX, "over the spending cap"
        for request in client.approvals():
            only_the_file = [Path(path).name for path in request.paths] == ["hello.txt"]
            (client.approve if only_the_file else client.deny)(request.id)
        return not now.busy and now.status != "waiting"

    try:
        prompt = "Create hello.txt holding the word hello. Edit the file; run no command."
        session = client.run(prompt, agent=agent, repo=repo)
        until(needs_nothing_more, "the turn to end", patience_s=240)
    finally:
        client.stop_service()
    assert "hello" in Path(session.worktree, "hello.txt").read_text().lower()
    assert not (repo / "hello.txt").exists()
