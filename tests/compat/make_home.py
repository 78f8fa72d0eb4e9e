"""Stores a small home with this version, for every later one to open: `make stored-home`."""

import getpass
import io
import json
import socket
import sys
import tarfile
from pathlib import Path

from nucleic.api import Upload
from nucleic.core.limits import ROW_BYTES_MAX
from nucleic.core.version import VERSION
from nucleic.core.workflows import reviews
from nucleic.processes.system import boot_id
from nucleic.store.home import Home
from nucleic.sync import Remotes
from nucleic.sync.pairing import hosts
from tests.compat.stored_home import HOMES, machine_at, make_keys, printed, root_of
from tests.support.repositories import commit_files, git
from tests.support.workflows import APPROVE, ended, start_workflow, with_scripts

CONFIG = """\
default_agent = "claude"
max_running = 8

[agents.codex]
env = { PROFILE = "work" }

[budget]
session_usd = 50.0

[notify]
bell = false
desktop = false

[recovery]
continue = true

[sync]
listen = "127.0.0.1:7431"
"""
REPOSITORY = {
    ".gitignore": "*.local\n",
    ".nucleic.toml": 'setup = "echo ready > setup.local"\ncheck = "test -f README.md"\n',
}
SESSIONS = ("idle", "stopped", "landed", "archived", "forked", "day-second")
TASKS = {
    "first": {"prompt": "WRITE: first.txt 1", "review": "codex"},
    "second": {"prompt": "WRITE: second.txt 2", "after": ["first"], "check": "test -e fixed.txt"},
}
COMMANDS = (
    "ls --all",
    *(f"{verb} {name}" for verb in ("show", "logs") for name in SESSIONS),
    *("replay idle --raw", "diff idle", "diff idle --turn 1", "diff stopped", "diff landed"),
    *("conflicts", "rules ls --all", "trust", "audit export", "audit summary", "usage"),
    *("metrics", "devices ls", "comment idle --list"),
    *("workflow ls", "workflow show day", "workflow diff day"),
)
# Wording, which may change, and what depends on the day. In a transcript, all is kept.
UNKEPT = {"reason", "fix", "help", "today", "day_budget_usd", "day_budget_tokens"}
LEFT_OUT = ("nucleic/logs/*", "nucleic/runtime", "nucleic/sync/*.key", "repo/.git/hooks/*")


def live(machine):
    client, remotes = machine.client, Remotes(env=machine.env)
    machine.configure(CONFIG)
    commit_files(machine.repo, REPOSITORY)
    make_keys(machine.home)
    client.trust(client.repo_settings(repo=machine.repo))
    client.audit_purge(before="2020-01-01")
    client.add_rule("deny", "git push *", everywhere=True)
    with remotes.invite("control", name="laptop") as invitation:
        remotes.add_host("itself", invitation.code)
    hosts.save(Home.at(machine.home), "box", hosts.Known(addresses=["ssh://box.invalid"]))

    script = "WRITE: notes.txt first\nRUN: make lint\nRUN: git push\nASK: Which? | café | tea"
    idle = machine.run(script, name="idle", group="stored", approve="edits", capture=True)
    with remotes.connect("itself") as remote:
        remote.approve_always(machine.approval(idle).id)
    client.answer(machine.approval(idle).id, "café")
    machine.settle(idle)
    machine.ask(idle, f"BIG: {ROW_BYTES_MAX}\nEMIT: not json\nSAY: a \x1b[31mred\x1b[0m word")
    machine.ask(idle, "WRITE: notes.txt second")
    client.rewind(idle.id, 2)
    client.add_comment(idle.id, "notes.txt", 1, "Say more.")
    client.mark_seen(idle.id)

    gate = machine.root / "gate"
    script = f"WRITE: notes.txt other\nHOLD: {gate}"
    stopped = machine.run(script, "codex", name="stopped", approve="edits", budget_tokens=10**6)
    machine.until_holding(gate)
    client.resume(idle.id, day_budget_usd=100)
    client.send(stopped.id, "WRITE: queued.txt delivered")
    client.kill(stopped.id)

    options = {"attachments": [Upload.of("notes.txt", b"attached")], "fallbacks": ["codex"]}
    script = "WRITE: landed.txt in\nLIMIT: 60"
    landed = machine.settle(machine.run(script, name="landed", approve="edits", **options))
    assert [result.outcome for result in client.merge(landed.id)] == ["landed"]

    script = "WRITE: unlanded.txt rescued\nWRITE: secret.local ignored"
    archived = machine.settle(machine.run(script, "codex", name="archived", approve="edits"))
    client.remove(archived.id, force=True)

    machine.settle(client.fork(landed.id, "SAY: forked", name="forked"))
    with_scripts(machine, {reviews.OPENING: APPROVE})
    ended(machine, start_workflow(machine, TASKS, rounds=1, budget_usd=5), "failed")

    purged = machine.settle(machine.run("SAY: gone", name="purged"))
    client.remove(purged.id, purge=True)
    client.stop_service()


def expected(machine):
    outputs = {command: printed(machine, command) for command in COMMANDS}
    outputs["metrics"]["metrics"] = [
        metric for metric in outputs["metrics"]["metrics"] if metric["kind"] != "gauge"
    ]
    return {
        "commands": {
            command: output if command.startswith(("logs", "replay")) else _kept(output)
            for command, output in outputs.items()
        },
        "hosts": [host.to_dict() for host in Remotes(env=machine.env).hosts()],
        "refs": git(machine.repo, "for-each-ref", "--format=%(refname) %(objectname)").split("\n"),
    }


def _kept(value):
    if isinstance(value, dict):
        return {key: _kept(member) for key, member in value.items() if key not in UNKEPT}
    return list(map(_kept, value)) if isinstance(value, list) else value


def archived(root):
    tops = [root / "nucleic", root / "repo", root / "day.toml", root / "home/.nucleic-fake"]
    paths = sorted(path for top in tops for path in (top, *top.rglob("*")))
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for path in paths:
            name = path.relative_to(root)
            if any(map(name.match, LEFT_OUT)):
                continue
            member = archive.gettarinfo(path, name)
            member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
            member.pax_headers["NUCLEIC.mtime_ns"] = str(path.lstat().st_mtime_ns)
            content = neutral(path.read_bytes(), name) if member.isfile() else b""
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


def neutral(content, name):
    """The boot's id gives way to one as long, so that offsets hold. Anything else is an error."""
    own = (Path(__file__).parents[2], sys.prefix, socket.gethostname(), f"/{getpass.getuser()}/")
    for word in map(str, own):
        assert word.encode() not in content, f"{name} names this machine: {word}"
    boot = boot_id().encode()
    return content.replace(boot, b"0" * len(boot))


def main():
    folder = HOMES / VERSION
    if folder.exists():
        sys.exit(f"{folder} exists, and a released home never changes. Raise the version first.")
    with machine_at(root_of(VERSION)) as machine:
        live(machine)
        home = archived(machine.root)  # This comes first, as some commands mark work as seen.
        outputs = neutral(json.dumps(expected(machine)).encode(), "expected.json")
    folder.mkdir(parents=True)
    (folder / "home.tar.gz").write_bytes(home)
    (folder / "expected.json").write_text(json.dumps(json.loads(outputs), indent=1) + "\n")


if __name__ == "__main__":
    main()
