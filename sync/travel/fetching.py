"""On a device: brings a session's work back from its host, which is not trusted.

Git checks each object before it enters the repository. Only the session's own refs move.
"""

from nucleic.core import names
from nucleic.core.errors import Exit, NucleicError
from nucleic.core.limits import FETCHED_BYTES_MAX
from nucleic.core.text.display import one_line, printable
from nucleic.operations.merge.results import Fetched
from nucleic.operations.progress import announced
from nucleic.sync.pairing import keystore
from nucleic.sync.travel import work_checks
from nucleic.sync.travel.messages import TIPS_MAX, Export, ExportRequest
from nucleic.sync.travel.records import Travelled
from nucleic.sync.travel.transfers import Peer, bad_answer
from nucleic.worktrees import bundles, history, objects, repository
from nucleic.worktrees.git import Git, complaint
from nucleic.worktrees.refs import Refs
from nucleic.worktrees.refusals import Refusal
from nucleic.worktrees.snapshots import checkpoints

_LEFT_OUT_MAX = 200


def take_work(
    peer: Peer, travelled: Travelled, *, for_landing: bool, commit_message: str | None = None
) -> Export:
    """Stores the work under the session's private ref."""
    git, session = travelled.origin.git(peer.caller), travelled.session
    ref = Refs(session.id).travelled
    # Naming only what the host has been sent tells it nothing of the other branches.
    sent = peer.ask("mirror_tips", travelled.origin.mirror, list[str])[:TIPS_MAX]
    has = bundles.known_commits(git, [checkpoints.find(git, ref) or "", *sent])[:TIPS_MAX]
    asked = ExportRequest(
        session=session.id, device_has=has, for_landing=for_landing, commit_message=commit_message
    )
    with announced(peer.caller, f"{peer.name} is packing the work of {session.name}."):
        export = peer.ask("export_work", asked, Export)

    def examine(with_work: Git) -> None:
        _require_consistent(with_work, export)
        if for_landing:
            _require_own_base(with_work, travelled, export.base_commit)

    with keystore.explained(peer.caller.home), peer.scratch_file() as bundle:
        with peer.ended_on_failure(export.transfer):
            _require_small_enough(session.name, export.size)
            if export.transfer is not None:
                peer.download(export.transfer, export.size, bundle)
        peer.end(export.transfer)
        with objects.writing(travelled.origin.git_dir):
            file = bundle if export.transfer else None
            bundles.take(git, file, export.commit, is_trusted=False, examine=examine)
            checkpoints.point(git, {ref: export.commit})
    left_out = [one_line(printable(each)) for each in export.left_out[:_LEFT_OUT_MAX]]
    return export.model_copy(update={"left_out": left_out})


def _require_small_enough(name: str, size: int) -> None:
    if size > FETCHED_BYTES_MAX:
        raise NucleicError(
            "too_large",
            f"The work of {name} takes {size:,} bytes, and {FETCHED_BYTES_MAX:,} can be fetched.",
            "have its agent remove the large files",
        )


def _require_consistent(git: Git, export: Export) -> None:
    named = {export.head, export.base_commit}
    if (
        git.query("rev-parse", "--verify", f"{export.commit}^{{tree}}") != export.tree
        or set(bundles.known_commits(git, named)) != named
        or not history.is_ancestor(git, export.head, export.commit)
    ):
        raise bad_answer("its account of the work does not match the commits")


def _require_own_base(git: Git, travelled: Travelled, base: str) -> None:
    """The base decides which changes land. Its branch may have moved on while it was sent."""
    if base not in travelled.bases:
        tip = history.branch_tip(git, travelled.session.target)
        if tip is None or not history.is_ancestor(git, base, tip):
            raise bad_answer("it says that the session began from a commit that was not sent")


def own_commits(git: Git, travelled: Travelled, work: Export, target: str | None) -> list[str]:
    """The user's commits that the work is compared with. The last is the one that it lands on."""
    tips = (history.branch_tip(git, branch) for branch in (travelled.session.target, target))
    return [work.base_commit, *filter(None, tips)]


def fetch(peer: Peer, travelled: Travelled) -> Fetched:
    git, session = travelled.origin.git(peer.caller), travelled.session
    refs = Refs(session.id)
    # The second is where the branch stands if a fetch was killed before it could record that.
    earlier = (checkpoints.find(git, refs.fetched), checkpoints.find(git, refs.travelled))
    export = take_work(peer, travelled, for_landing=False)
    tip = history.branch_tip(git, branch := _branch(git, travelled))
    if tip not in (None, *earlier) and not history.is_ancestor(git, tip or "", export.commit):
        fix = f"rename it with: git branch -m {branch} NEW_NAME"
        raise _refused(branch, "you have committed on it since the last fetch", fix)
    if tip != export.commit:
        with keystore.explained(peer.caller.home):
            travelled.note_branch(branch)
        # Unlike `update-ref`, this refuses a branch that is checked out.
        moved = git.attempt("branch", "--force", "--no-track", branch, export.commit)
        if moved.code != 0:
            fix = "if it is checked out, switch to another branch"
            raise _refused(branch, f"git refuses ({one_line(complaint(moved))})", fix)
    checkpoints.point(git, {refs.fetched: export.commit})
    try:
        own = own_commits(git, travelled, export, None)
        work_checks.require_filters_kept(git, export.commit, own, with_commits=True)
    except Refusal as refusal:
        peer.caller.notify(f"Do not merge or push {branch} as it is. {refusal.message}")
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
    name, taken = travelled.session.name, repository.session_branches(git)
    return next(b for label in names.variants(name) if (b := names.branch_for(label, taken)))


def _refused(branch: str, cause: str, fix: str) -> NucleicError:
    message = f"The branch {branch} was not moved, because {cause}."
    return NucleicError("branch_in_use", message, f"{fix}, and fetch again", Exit.REFUSED)
