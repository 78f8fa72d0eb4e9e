"""Which of a harness's processes exist, and what they hold."""

import contextlib
import os
from dataclasses import dataclass, replace

import psutil

from nucleic.processes.identity import Identity
from nucleic.processes.system import variable
from tests.support.remote import gateway_status
from tests.support.repositories import git

ROLES = {
    "nucleic.supervisor": "supervisor",
    "nucleic.broker": "broker",
    "nucleic.workers": "worker",
    "nucleic.workflows": "engine",
    "nucleic.cli.server": "command server",
    "nucleic.sync": "gateway",
    "bwrap": "sandbox",
    "claude": "agent",
    "codex": "agent",
}


@dataclass(frozen=True)
class Member:
    identity: Identity
    role: str
    parent: int
    cwd: str
    is_stopped: bool
    launched_pid: int  # The pid that its session knows: its own, or that of its sandbox.

    @property
    def pid(self):
        return self.identity.pid


def members(nucleic):
    found, threaded = {}, set()
    for identity in nucleic.processes():
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(identity.pid)
            with process.oneshot():
                words = map(os.path.basename, process.cmdline()[:6])
                role = next((ROLES[word] for word in words if word in ROLES), "other")
                if role == "agent" and not variable(identity.pid, "NUCLEIC_SESSION"):
                    role = "probe"  # A fork asks for the login and the history in the worktree.
                is_stopped = process.status() == psutil.STATUS_STOPPED
                threaded |= {identity.pid} if process.num_threads() > 1 else set()
                found[identity.pid] = Member(
                    identity, role, process.ppid(), process.cwd(), is_stopped, identity.pid
                )
    # Between fork and exec a child looks like its parent. So does a worker, but it has threads.
    roles = {pid: member.role for pid, member in found.items()}
    return [
        replace(member, launched_pid=_launched_pid(member, found))
        for member in found.values()
        if roles.get(member.parent) != member.role or member.pid in threaded
    ]


def _launched_pid(member, found):
    pid = member.pid
    while member := found.get(member.parent):
        pid = member.pid if member.role == "sandbox" else pid
    return pid


def agents_in(worktree, everyone):
    """Each is checked again, since one may have ended and another begun during the scan."""
    agents = (member for member in everyone if member.role == "agent" and member.cwd == worktree)
    return [agent for agent in agents if agent.identity.is_alive()]


def holdings(pid):
    process = psutil.Process(pid)
    return {"descriptors": process.num_fds(), "threads": process.num_threads()}


def unowned_worktrees(nucleic):
    """The folders and branches that remain of sessions that were removed, or never made."""
    sessions = nucleic.client.sessions()
    paths = (*nucleic.home.glob("worktrees/*/*"), *nucleic.home.glob("worktrees/*/.sandboxes/*"))
    folders = {path.name for path in paths} - {".sandboxes"}
    branches = git(nucleic.repo, "branch", "--list", "nucleic/*", "--format=%(refname:short)")
    owned = {name for each in sessions for name in (os.path.basename(each.worktree), each.branch)}
    return sorted({*folders, *branches.split()} - owned)


def strays(nucleic):
    """For when all is at rest: zombies, and processes with no job. One spare worker has one."""
    service, everyone = nucleic.client.service_status(), members(nucleic)
    employed = {service.supervisor_pid, service.broker_pid}
    for session in nucleic.client.sessions():
        employed |= {session.worker_pid, session.agent_pid}
    servers = (member for member in everyone if member.role == "command server")
    employed |= {server.pid for server in servers if server.parent == service.supervisor_pid}
    employed |= {gateway.pid} if (gateway := gateway_status(nucleic)) else set()
    extra = [member for member in everyone if member.launched_pid not in employed]
    spares = [m for m in extra if m.role == "worker" and m.parent == service.supervisor_pid]
    found = [f"{member.role} {member.pid}" for member in extra if member not in spares[:1]]
    parents = {member.pid: member.role for member in everyone}
    for process in psutil.process_iter(["ppid", "status"]):
        if process.info["status"] == psutil.STATUS_ZOMBIE and process.info["ppid"] in parents:
            found.append(f"zombie {process.pid} under the {parents[process.info['ppid']]}")
    return found
