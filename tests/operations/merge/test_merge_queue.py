"""Sessions land through one queue, however many commands ask at once."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.repositories import git


@pytest.mark.long
def test_ten_sessions_land_and_one_that_fails_only_on_top_of_another_is_handed_back(nucleic):
    alone = nucleic.root / "checking"
    check = f"mkdir {alone} && rm -r {alone} && ! ls f0 f10 2>/dev/null"
    nucleic.configure(f"[repos.'{nucleic.repo}']\ncheck = '{check}'")
    started = [nucleic.run(f"WRITE: f{n} x", name=f"s{n}", approve="edits") for n in range(11)]
    *ten, last = map(nucleic.settle, started)
    assert "would land" in nucleic.cli("merge", "s10", "--dry-run").stdout

    shares = [[session.name for session in ten[first::3]] for first in range(3)]
    with ThreadPoolExecutor() as pool:
        reports = pool.map(lambda names: nucleic.json("merge", *names, timeout=100), shares)
    results = [result for report in reports for result in report]
    assert [(r["outcome"], r["checked"]) for r in results] == [("landed", True)] * 10
    landed = git(nucleic.repo, "rev-list", "trunk").split()[:-1]
    assert sorted(landed) == sorted(result["commit"] for result in results)
    assert len(list(nucleic.repo.glob("f?"))) == 10
    assert all(nucleic.show(session).landed for session in ten)

    stopped = nucleic.cli("merge", "s10", "s0", "--fix", code=5)
    assert "│ f10" in stopped.stderr and "handed to the agent" in stopped.stderr
    assert "s0 has nothing new" in stopped.stdout
    assert git(nucleic.repo, "rev-parse", "trunk") == landed[0]
    nucleic.settle(last)
    assert "> f0\n> f10" in nucleic.prompts_received(last)[-1]
