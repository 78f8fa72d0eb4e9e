"""A host in this process, on real git. It has no service, and the test plays its agents."""

import itertools
import json
import os
from pathlib import Path

from nucleic.api import Client
from nucleic.api.client import acting_as
from nucleic.core import names
from nucleic.core.transcript import events as e
from nucleic.operations.caller import Caller
from nucleic.operations.repositories.trust import checkout_at
from nucleic.processes.system import boot_id
from nucleic.store.home import CopiesHome, Home
from nucleic.store.transcript import writer
from nucleic.sync import calls
from nucleic.sync.device.client import RemoteClient
from nucleic.sync.host import code_requests
from nucleic.worktrees import repository
from nucleic.worktrees.git import Git
from nucleic.worktrees.setup import creation, populate
from tests.support.real_agents import GIT_CONFIG
from tests.support.repositories import git


class Host(RemoteClient):
    """`tamper[op]` is given each answer to that request, and returns the one to send."""

    def __init__(self, root):
        self.root, self.notices, self.tamper = root, [], {}
        self.uploaded = self.downloaded = 0
        env, self._ids = self._environment("device"), itertools.count()
        self.local = Client(env=env)
        super().__init__("work", Caller(Home.at(root / "device/n"), env, self.notices.append), None)
        home = Home.at(root / "host/n")
        # The sessions of this kind of home are written without a service.
        home = CopiesHome(home.root, home.config_file)
        self.there = Caller(home, self._environment("host"), lambda _text: None)

    def begin(self, repo, files=(), **options):
        """Starts a session, whose agent has written `files`."""
        session = self.run("Work", local_repo=repo, **options)
        write(session, dict(files))
        return session

    def sent_by(self, action):
        before = self.uploaded + self.downloaded
        action()
        return self.uploaded + self.downloaded - before

    def transfers(self):
        return sorted(self.root.glob("*/n/sync/transfers/*"))

    def _environment(self, name):
        (home := self.root / name).mkdir(exist_ok=True)
        (home / ".gitconfig").write_text(GIT_CONFIG * (name == "device"))
        own = {"HOME": str(home), "NUCLEIC_HOME": str(home / "n"), "GIT_CONFIG_NOSYSTEM": "1"}
        return own | {"PATH": os.environ["PATH"], "NUCLEIC_RUNTIME_DIR": str(self.root / "run")}

    def _ask(self, op, args, on_note=None):
        args = json.loads(json.dumps(args, default=calls.plain))
        if op in code_requests.NAMES:
            answer = code_requests.answer(self.there, op, args)
        elif op == "run":
            answer = self._create(args)
        else:
            arguments = calls.checked_arguments(op, args)
            answer = calls.invoke(acting_as(self.there), calls.FORWARDED[op], arguments)
        self.uploaded += len(args.get("base64", "")) * 3 // 4
        self.downloaded += len(answer) * 3 // 4 if op == "download" else 0
        answer = json.loads(json.dumps(answer, default=calls.plain))
        return self.tamper.get(op, lambda same: same)(answer)

    def _create(self, args):
        there, number = self.there, next(self._ids)
        id, name = names.session_id(f"{self.root}{number}"), args.get("name", f"s{number}")
        checkout, repo = checkout_at(there, args["repo"])
        base = repository.resolve_base(Git(repo, there.env), args["base"])
        place = e.Place(
            repo=repo,
            git_dir=checkout.git_dir,
            worktree=str(self.root / "host/work" / name),
            branch=f"nucleic/{name}",
            base=base.label,
            base_commit=base.commit,
            target=base.target,
        )
        agent = e.AgentSpec(name="claude", protocol="claude", command=())
        there.home.sessions.mkdir(exist_ok=True)
        started = e.SessionStarted(name=name, agent=agent, place=place, boot_id=boot_id())
        writer.create(folder := there.home.session(id), [started])
        admin_dir = creation.create(place, there.env)
        populate.populate_worktree(repo, place.worktree, there.env)
        with writer.TranscriptWriter(folder) as transcript:
            transcript.record([e.WorktreeReady(admin_dir=admin_dir)])
        return acting_as(there).session(id, brief=True)


def write(session, files):
    for name, content in files.items():
        (file := Path(session.worktree, name)).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())


def commit_all(session, message="The agent's"):
    git(session.worktree, "add", "--all")
    git(session.worktree, "commit", "--quiet", "--message", message)


def state_of(repo):
    """Its refs, its worktrees and every file of its object store."""
    store = Path(repo, ".git/objects")
    files = {str(each) for each in store.rglob("*") if each.is_file()}
    return git(repo, "for-each-ref"), git(repo, "worktree", "list"), files


def landed(host, session, **options):
    [result] = host.merge(session.id, **options)
    assert result.outcome == "landed", result
    return result


def refused(host, session, **options):
    [result] = host.merge(session.id, **options)
    assert result.exit_code != 0, result
    return result
