"""A restored session's real agent remembers its conversation, also in another folder."""

from pathlib import Path


def test_the_conversation_goes_on_after_a_restore(machine, agent):
    real = machine(agent)
    session = real.settle(real.run("SAY: the word is quince", agent=agent, name="task"))
    conversation = real.events(session, "agent_ready")[0]["native_id"]
    for is_folder_taken in (False, True):
        real.client.remove(session.id)
        if is_folder_taken:
            Path(session.worktree, "taken").mkdir(parents=True)
        back = real.client.restore(session.id)
        assert (back.worktree != session.worktree) == is_folder_taken
        real.ask(session, "SAY: again")
        assert real.events(session, "agent_ready")[-1]["native_id"] == conversation
        assert not any(row["with_summary"] for row in real.events(session, "turn_started"))
        asked = str(getattr(real.agents, f"{agent}_requests")[-1])
        assert "quince" in asked and "SAY: again" in asked
