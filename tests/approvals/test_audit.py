import fcntl
import shutil

from nucleic.approvals.ledger.files import locked
from tests.support.harness import is_alive
from tests.support.stored_decisions import SECRET, ledger_rows, ledger_text
from tests.support.waiting import until


def decisions(nucleic, session):
    return [(row["seq"], row["decision"]) for row in nucleic.events(session, "approval_resolved")]


def written(nucleic):
    return [(row["seq"], row["decision"]) for row in ledger_rows(nucleic.home)]


def test_each_decision_is_recorded_once_without_content_through_a_crash_and_a_kill(nucleic):
    session = nucleic.run(f"RUN: touch {SECRET}\nRUN: touch {SECRET}-2", name=SECRET)
    nucleic.client.approve(nucleic.approval(session).id, input={"command": f"touch {SECRET}-3"})
    until(lambda: written(nucleic), "the worker to write its row")
    nucleic.until_event(session, "approval_requested", 2)
    with locked(nucleic.home / "ledger" / "lock", fcntl.LOCK_EX, 45):  # So that this row is missed.
        nucleic.client.deny(nucleic.approval(session).id, message=SECRET)
        nucleic.signal(nucleic.settle(session).worker_pid)
    until(lambda: len(written(nucleic)) == 2, "the next worker to recover the row")

    nucleic.client.send(session.id, f"RUN: touch {SECRET}-4")
    nucleic.approval(session)
    nucleic.client.kill(session.id)
    exported = nucleic.json("audit", "export")
    assert written(nucleic) == decisions(nucleic, session)
    assert [(row["decision"], row["by"], row["input_changed"]) for row in exported] == [
        ("allow", "user", True),
        ("deny", "user", False),
        ("abandoned", "nucleic", False),
    ]
    assert {(row["agent"], row["tool"]) for row in exported} == {("claude", "Bash")}
    assert SECRET in (nucleic.folder(session) / "transcript.ndjson").read_text()
    assert SECRET not in ledger_text(nucleic.home)

    nucleic.client.stop_service()
    shutil.rmtree(nucleic.folder(session))
    assert [row.to_dict() for row in nucleic.client.audit_export(session=session.id)] == exported


def test_an_unwritable_or_stuck_ledger_holds_up_no_decision_and_no_exit(nucleic):
    ledger = nucleic.home / "ledger"
    ledger.touch()  # Permissions would not stop root.
    session = nucleic.run("RUN: touch a")
    nucleic.client.approve(nucleic.approval(session).id)
    nucleic.settle(session)
    until(lambda: "ledger_behind" in nucleic.logs(), "the write to fail")
    assert "Cannot update the audit ledger" in nucleic.cli("audit", "summary", code=1).stderr
    ledger.unlink()
    until(lambda: written(nucleic), "the worker to try again")

    with locked(ledger / "lock", fcntl.LOCK_EX, 45):
        nucleic.client.send(session.id, "RUN: touch b")
        nucleic.client.approve(nucleic.approval(session).id)
        last = nucleic.settle(session)
        nucleic.client.stop_service()
        until(lambda: not is_alive(last.worker_pid), "the worker to exit")
        assert f'"worker_exiting","writer":{last.worker_pid},' in nucleic.logs()  # Not killed.
        assert (last.restarts, len(written(nucleic))) == (0, 1)
    assert sum(day.allowed for day in nucleic.client.audit_summary()) == 2
    assert written(nucleic) == decisions(nucleic, session)
