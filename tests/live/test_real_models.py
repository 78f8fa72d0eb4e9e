"""Your own agents on real models. It spends money, so it runs only with `make test-live`."""

import os
import shutil
import warnings
from pathlib import Path

import pytest

from nucleic.api import Client
from tests.live import scenarios
from tests.recording import fixture
from tests.recording.driver import Stage
from tests.support.repositories import make_repository
from tests.support.waiting import until

pytestmark = pytest.mark.skipif(
    os.environ.get("NUCLEIC_LIVE") != "1" or "CI" in os.environ, reason="run: make test-live"
)


@pytest.mark.timeout(300)
def test_a_real_model_writes_a_file_in_its_worktree(tmp_path, agent, budget):
    if shutil.which(agent) is None:
        pytest.skip(f"{agent} is not installed")
    client, repo = Client(tmp_path / "home"), make_repository(tmp_path / "repo")
    spent_before = budget.spent

    def needs_nothing_more():
        now = client.session(session.id)
        budget.spent = spent_before + (now.tokens_in or 0) + (now.tokens_out or 0)
        budget.charge()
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


@pytest.mark.timeout(300)
@pytest.mark.parametrize("scenario", scenarios.SCENARIOS)
def test_a_real_model_brings_no_shape_that_misleads_the_adapter(tmp_path, agent, budget, scenario):
    if (program := shutil.which(agent)) is None:
        pytest.skip(f"{agent} is not installed")
    with Stage(fixture.adapter_class(agent), (program,), os.environ, tmp_path.resolve()) as stage:
        scenario(stage, budget)
    misleading, unrecorded = scenarios.findings(agent, stage)
    if unrecorded:
        warnings.warn("\n".join(["In no fixture:", *unrecorded]), stacklevel=1)
    assert misleading == []
