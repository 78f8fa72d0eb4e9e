"""Starting a sandboxed session, what it is told, and how it ends."""

import json
import sys
from pathlib import Path

import psutil
import pytest

from nucleic.api import NucleicError
from tests.support.files import program, write
from tests.support.sandboxes import configure_sandbox, output_of, run_sandboxed, shared_folder
from tests.support.waiting import PATIENCE_S, until

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it is about bubblewrap or systemd")


def refusal(nucleic, **options):
    with pytest.raises(NucleicError) as refused:
        nucleic.run("hello", **options)
    assert nucleic.client.sessions() == []
    return refused.value


def test_what_needs_a_sandbox_or_would_widen_one_is_refused(unstarted):
    configure_sandbox(unstarted, default=True)
    assert refusal(unstarted, sandbox=False, approve="all").exit_code == 2
    assert "--no-sandbox" in refusal(unstarted, worktree=False).fix
    write(unstarted.repo, {".nucleic.toml": '[sandbox]\nread = ["~/"]\n'})
    assert "sandbox" in refusal(unstarted).message
    configure_sandbox(unstarted, hosts=["https://example.org/"])
    assert "no scheme or path" in refusal(unstarted).message


@on_linux
def test_without_a_working_sandbox_nothing_runs(nucleic):
    configure_sandbox(nucleic)
    session = nucleic.settle(run_sandboxed(nucleic, "hello"))
    nucleic.client.kill(session.id)
    program(
        nucleic.root / "bin/bwrap", "echo 'bwrap: No permissions to create a namespace' >&2; exit 1"
    )
    with pytest.raises(NucleicError, match="No permissions") as refused:
        run_sandboxed(nucleic, "hello")
    assert refused.value.code == "no_sandbox" and "AppArmor" in refused.value.fix
    configure_sandbox(nucleic, "[recovery]\nmax_restarts = 0")
    nucleic.client.resume(session.id)
    assert "No permissions" in nucleic.settle(session, "failed").reason
    assert len(nucleic.acts("started")) == 1


def test_what_was_blocked_is_named_and_its_line_of_config_allows_it(nucleic):
    home = Path(nucleic.env["HOME"])
    write(home, {"data/set": "rows\n", "cache/old": ""})
    configure_sandbox(nucleic, read=["~/cache"])
    nucleic.client = nucleic.client_with(DATABASE_URL="postgres")
    session = nucleic.settle(run_sandboxed(nucleic, "hello"))
    command = 'cat ~/data/set; touch ~/cache/new; echo "${DATABASE_URL?}"'
    assert "rows" not in output_of(nucleic, session, command)
    nucleic.until_event(session, "notice", 3)
    lines = (row["text"].partition("config.toml: ")[2] for row in nucleic.events(session, "notice"))
    settings = {key: json.loads(value) for key, _, value in (x.partition(" = ") for x in lines)}
    assert settings == {"read": ["~/data/set"], "write": ["~/cache"], "env": ["DATABASE_URL"]}
    configure_sandbox(nucleic, **settings)
    assert output_of(nucleic, session, command).split() == ["rows", "postgres"]
    assert (home / "cache/new").exists()


@on_linux
def test_nothing_outlives_its_worker_even_with_no_marker_or_parent(nucleic):
    configure_sandbox(nucleic)
    hidden = "(setsid env -i HOME=$HOME sh -c 'trap \"\" TERM; exec sleep 900' > /dev/null 2>&1 &)"
    session = nucleic.settle(run_sandboxed(nucleic, f"RUN: {hidden}"))

    def sleepers():
        names = nucleic.of_each_process(psutil.Process.name)
        return [process for process, name in names.items() if name == "sleep"]

    [sleeper] = until(sleepers, "the hidden process")
    nucleic.signal(nucleic.client.service_status().supervisor_pid)  # So nobody cleans up.
    nucleic.signal(session.worker_pid)
    assert sleeper.wait(PATIENCE_S)


@on_linux
@pytest.mark.parametrize("limit", ["max", 512 << 20])
def test_memory_is_capped_only_where_the_kernel_confirms_it(nucleic, limit):
    calls = shared_folder(nucleic) / "calls"
    program(
        nucleic.root / "bin/systemd-run",
        f'case "$*" in *memory.max*) echo {limit}; exit;; esac\n'
        f'while [ "$1" != -- ]; do echo "$1" >> {calls}; shift; done; shift; exec "$@"',
    )
    configure_sandbox(nucleic, memory_mb=512)
    session = nucleic.settle(run_sandboxed(nucleic, "hello"))
    if limit == "max":
        assert nucleic.notice_codes(session) == ["memory_not_capped"] and not calls.exists()
    else:
        assert nucleic.notice_codes(session) == [] and "MemoryMax=512M" in calls.read_text()
