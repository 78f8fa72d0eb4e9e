"""Workflows on another machine."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from nucleic.store.home import Home
from nucleic.sync.host.dispatch import AuthenticatedDevice, Dispatcher, Request
from tests.support.background import in_background
from tests.support.remote import Laptop, listening
from tests.support.repositories import git
from tests.support.waiting import PATIENCE_S, until
from tests.support.workflows import ended, toml_of, with_scripts


@pytest.mark.long
def test_a_host_gets_only_the_text_of_a_file_and_ctrl_c_ends_its_draft(unstarted, closing):
    host, gate = unstarted, unstarted.gate()
    with_scripts(host, {"Draft a workflow": f"HOLD: {gate}"})
    listening(host)
    laptop, file = Laptop(host, closing), host.root / "night.toml"
    laptop.pair()
    at_work, repo = ("--host", "work", "workflow"), ("--repo", str(host.repo))

    file.write_text(toml_of({"a": "WRITE: a.txt a"}, name=None, check="false", rounds=1))
    done = laptop.cli(*at_work, "start", str(file), *repo, code=4)
    assert "a failed: " in done.stderr and "nucleic --host work logs night-a" in done.stdout
    assert host.client.workflow("night").file is None

    file.write_text(toml_of({"a": "WRITE: a.txt a"}, check="true"))
    assert laptop.json(*at_work, "resume", "night", "--file", str(file))["file"] is None
    assert laptop.json(*at_work, "wait", "night")["status"] == "landed"
    assert "+a\n" in laptop.cli(*at_work, "diff", "night").stdout
    assert laptop.json("--host", "work", "compare", "--group", "night")[0]["lines_added"] == 1

    with in_background(host, *at_work, "draft", "a goal", *repo, env=laptop.env) as draft:
        host.until_holding(gate)
        draft.send_signal(signal.SIGINT)
        assert "no agent is at work" in draft.communicate(timeout=PATIENCE_S)[1]
    until(lambda: not host.client.sessions(), "the draft's session to be removed")


def test_a_start_that_is_repeated_while_it_still_runs_makes_one_workflow(nucleic):
    """A device repeats its request on a new link, while the gateway still works on the first."""
    args = {"text": toml_of({"a": "WRITE: a.txt a"}), "repo": str(nucleic.repo)}
    request = Request(id="0" * 16, op="start_workflow", args=args)

    def attempt(_number):
        dispatcher = Dispatcher(Home.at(nucleic.home), lambda: nucleic.env, lambda: False)
        device = AuthenticatedDevice("d1", "phone", "control")
        return json.loads(dispatcher.answer(device, request, lambda _note: None))

    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(attempt, range(3)))
    [flow] = nucleic.client.workflows()
    assert [answer.get("error") or answer["result"]["id"] for answer in answers] == [flow.id] * 3
    assert git(nucleic.repo, "branch", "--list", "workflow/*").split() == ["workflow/day"]
    assert list(nucleic.home.glob("sync/receipts/*")) == []
    ended(nucleic, flow)
