"""Decides when to create the worktree, set it up, take checkpoints and write a brief."""

from collections.abc import Sequence

from nucleic.core.transcript import events as e
from nucleic.workers.logic.backlog import Backlog
from nucleic.workers.logic.ports import Ports, WorkspaceJob


class WorkspaceJobs:
    """Runs one job at a time. No prompt starts while a job is due."""

    def __init__(self, ports: Ports, backlog: Backlog) -> None:
        self._ports = ports
        self._backlog = backlog
        self.under_way: WorkspaceJob | None = None
        self._has_lent_slot = False

    @property
    def due(self) -> WorkspaceJob | None:
        state = self._ports.journal.state
        if state.admin_dir is None:
            return "create" if state.has_work or state.reviving else None
        if state.setup_due:
            return "set_up" if state.has_work or state.reviving else None
        if state.turn is not None:
            return None
        if state.checkpoint_due:
            return "checkpoint"
        return "brief" if state.brief_due and state.has_work else None

    def start(self, job: WorkspaceJob) -> bool:
        """Starts the job. Returns False if it is a set-up that must wait for others to finish."""
        ports, state = self._ports, self._ports.journal.state
        if job == "set_up":
            is_taken = ports.setup_slot.try_take(state.created_at, ports.config().max_starting)
            if is_taken == state.awaiting_slot:
                ports.journal.record([e.SlotTaken() if is_taken else e.SlotAwaited()])
            if not is_taken:
                return False
            ports.journal.record([e.SetupStarted(command=state.setup.scripts.setup or "")])
        self.under_way = job
        ports.workspace.start(job, state)
        return True

    def lend_slot_while_waiting(self) -> None:
        """A set-up that waits for a person must not hold up those of other sessions."""
        state, slot = self._ports.journal.state, self._ports.setup_slot
        is_setting_up = self.under_way == "set_up"
        if is_setting_up and state.waiting:
            slot.release()
        elif is_setting_up and self._has_lent_slot:
            slot.take(state.created_at)
        self._has_lent_slot = is_setting_up and bool(state.waiting)

    def leave_queue(self) -> None:
        if self.under_way != "set_up":
            self._ports.setup_slot.release()

    def finish(self, events: Sequence[e.Event], *, was_cut_off: bool) -> None:
        """Records a job's result. A job that failed because of a shutdown stays due instead."""
        self.under_way = None
        if not (was_cut_off and any(isinstance(event, e.SessionFailed) for event in events)):
            self._backlog.add_events(events)
        self._ports.setup_slot.release()
