"""On a device: brings a session's work back from its host, which is not trusted.

Git checks each object before it enters the repository. Only the session's own refs move.
"""

from nucleic.core import names
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.limits import FETCHED_BYTES_MAX
from nucleic.operations.merge.results import Fetched
from nucleic.sync import calls
from nucleic.sync.pairing import keystore
from nucleic.sync.travel.messages import TIPS_MAX, Export, ExportRequest
from nucleic.sync.travel.origins import Travelled
from nucleic.sync.travel.sending import scratch_file
from nucleic.sync.travel.transfers import Peer
from nucleic.worktrees import bundles, history, objects, repository
from nucleic.worktrees.git import Git
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.snapshots import checkpoints


def take_work(peer: Peer, travelled: Travelled, *, for_landing: bool) -> Export:
    """Stores the work under the session's private ref."""
    git, session = travelled.origin.git(peer.caller), travelled.session
    ref = Refs(session.id).travelled
    # Naming only what the host has been sent tells it nothing of the other branches.
    sent = peer.ask("mirror_tips", travelled.origin.mirror, list[str])
    has = bundles.known_commits(git, [checkpoints.find(git, ref) or "", *sent])[:TIPS_MAX]
    asked = ExportRequest(session=session.id, device_has=has, for_landing=for_landing)
    export = peer.ask("export_work", asked, Export)
    if export.size > FETCHED_BYTES_MAX:
        raise NucleicError(
            "too_large",
            f"The work of {session.name} takes {export.size:,} bytes, and {FETCHED_BYTES_MAX:,} "
            "can be fetched.",
            "have its agent remove the large files",
        )
    with keystore.explained(peer.caller.home), scratch_file(peer.caller.home) as bundle:
        if export.transfer is not None:
            peer.download(export.transfer, export.size, bundle)
        with objects.writing(travelled.origin.git_dir):
            bundles.take(git, bundle if export.transfer else None, export.commit, is_trusted=False)
            _require_consistent(git, export)
            checkpoints.point(git, {ref: export.commit})
    return export


def _require_consistent(git: Git, export: Export) -> None:
    tree = git.query("rev-parse", "--verify", f"{export.commit}^{{tree}}")
    has_base = bundles.known_commits(git, [export.base_commit])
    if (
        tree != export.tree
        or not has_base
        or not history.is_ancestor(git, export.head, export.commit)
    ):
        raise calls.unsupported()


def fetch(peer: Peer, travelled: Travelled) -> Fetched:
    export = take_work(peer, travelled, for_landing=False)
    git, session = travelled.origin.git(peer.caller), travelled.session
    branch = _branch(git, travelled)
    tip, last = history.branch_tip(git, branch), checkpoints.find(git, Refs(session.id).fetched)
    if tip not in (None, last, export.commit) and not history.is_ancestor(
        git, tip or "", export.commit
    ):
        raise _refused(branch, "you have committed on it since the last fetch", "rename it")
    if tip != export.commit:
        travelled.note(branch=branch)
        # Unlike `update-ref`, this refuses a branch that is checked out.
        if git.attempt("branch", "--force", "--no-track", branch, export.commit).code != 0:
            raise _refused(branch, "it is checked out", "switch to another branch")
    checkpoints.point(git, {Refs(session.id).fetched: export.commit})
    return Fetched(
        session=session.id,
        name=session.name,
        repo=travelled.origin.repo,
        branch=branch,
        commit=export.commit,
        has_uncommitted=export.commit != export.head,
        left_out=export.left_out,
    )


def _branch(git: Git, travelled: Travelled) -> str:
    if travelled.branch is not None:
        return travelled.branch
    try:
        names.check_label(name := travelled.session.name, "--name")
    except NucleicError:
        name = travelled.session.id
    taken = repository.session_branches(git)
    return next(b for label in names.variants(name) if (b := names.branch_for(label, taken)))


def _refused(branch: str, cause: str, fix: str) -> NucleicError:
    message = f"The branch {branch} was not moved, because {cause}."
    return NucleicError("branch_in_use", message, f"{fix}, and fetch again", Exit.REFUSED)
