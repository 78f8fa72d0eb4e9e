"""The part of the fold in which an agent takes over a conversation: a fork, import or hand-off."""

from dataclasses import replace

from nucleic.core.session.state import Introduction, State
from nucleic.core.transcript import events as e


def history_inherited(s: State, event: e.HistoryInherited) -> State:
    """Forgets how the copied turns ended, as that concerns the session that they came from."""
    point = event.conversation
    introduction = Introduction(event.source, point is None, point) if s.first_prompt else None
    s = replace(_with_new_conversation(s, introduction), inherited=event, turns=event.turn)
    s = replace(s, halt=None, unfinished=None, continuation_due=False)
    s = replace(s, finished=None, turns_completed=0)  # Nobody is to be notified of those turns.
    return replace(s, turn=None, turn_seq=None, checkpoint_due=False, reviving=True)


def agent_changed(s: State, event: e.AgentChanged) -> State:
    agent, has_begun = event.agent, s.turns > 0
    fallbacks = tuple(spec for spec in s.setup.fallbacks if spec.name != agent.name)
    s = replace(s, setup=s.setup.model_copy(update={"agent": agent, "fallbacks": fallbacks}))
    s = _with_new_conversation(s, Introduction("handoff") if has_begun else None)
    s = replace(s, earlier_agents=(*s.earlier_agents, event.previous), agent_ready=False)
    s = replace(s, model=agent.model, wanted_model=agent.model, capabilities=None, account=None)
    return replace(s, stopped=False, halt=None, continuation_due=s.unfinished is not None)


def prompt_received(s: State) -> State:
    if s.turn is None or s.introduction is None:
        return s
    still_due = None if s.turn.has_introduction else replace(s.introduction, fork_from=None)
    return replace(s, introduction=still_due)


def _with_new_conversation(s: State, introduction: Introduction | None) -> State:
    s = replace(s, introduction=introduction, native_id=None, has_history=False, summary_due=False)
    return replace(s, fallback_due=False, usage_cursor=e.INHERITED_TOTALS if s.fork_from else None)
