"""The commands that rewind, fork, hand over, import and withdraw."""

from collections.abc import Callable
from functools import partial

from nucleic.api import Agent, Client, Conversation, NucleicError, Rewind, Session
from nucleic.cli.dashboard.actions import sessions
from nucleic.cli.dashboard.actions.dialogs import Dialog, Form, words
from nucleic.cli.dashboard.actions.fields import Field
from nucleic.cli.dashboard.actions.picker import Item, Picker
from nucleic.cli.dashboard.model.session_list import Entry
from nucleic.cli.dashboard.model.state import DashboardState
from nucleic.cli.views import diffs, labels
from nucleic.cli.views.turn_numbers import exchanges
from nucleic.core.text.display import counted


def rewind(state: DashboardState, entry: Entry) -> None:
    def go(turn: int) -> None:
        _rewind(state, entry, picker, lambda client: client.rewind(entry.session.id, turn))

    title = f"Put the files of {state.name_of(entry)} back to after which turn?"
    picker = _turn_picker(state, entry, title, "rewind", go)


def undo_rewind(state: DashboardState, entry: Entry) -> None:
    def go() -> None:
        _rewind(state, entry, dialog, lambda client: client.undo_rewind(entry.session.id))

    body = words("Its files go back to how they were before the last rewind.")
    dialog = Dialog(f"Undo the rewind of {state.name_of(entry)}?", body, {"enter": ("undo", go)})
    state.open(dialog)


def _rewind(
    state: DashboardState, entry: Entry, dialog: Dialog, work: Callable[[Client], Rewind]
) -> None:
    def done(result: Rewind) -> None:
        state.close(dialog)
        times = {None: "before the last rewind", 0: "at the start"}
        when = times.get(result.turn, f"after turn {result.turn}")
        if result.files:
            changed = diffs.files(len(result.files))
            state.say(f"{result.name} is as it was {when}: {changed} changed. B undoes this.")
        else:
            state.say(f"{result.name} is already as it was {when}.", "dim")

    state.call_from(dialog, "Rewinding…", entry.host, work, done)


def fork(state: DashboardState, entry: Entry) -> None:
    def ask(turn: int | None) -> None:
        def submit() -> None:
            text, named, chosen = prompt.value.strip(), name.typed, agent.typed
            state.call_from(
                form,
                "Forking…",
                entry.host,
                lambda c: c.fork(entry.session.id, text, name=named, turn=turn, agent=chosen),
                partial(sessions.show_started, state, entry.host, form),
            )

        prompt = Field("Task", hint="what the fork should do; it can also wait")
        name = Field("Name", hint=f"{entry.session.name}-fork")
        agent = Field("Agent", hint=entry.session.agent or "")
        when = {None: "as it is now", 0: "at its start"}.get(turn, f"after turn {turn}")
        form = Form(f"Fork {state.name_of(entry)} {when}", [prompt, name, agent], "fork", submit)
        state.open(form)

    now = Item("Now, with its files as they are", partial(ask, None))
    _turn_picker(state, entry, f"Fork {state.name_of(entry)} from where?", "go on", ask, now)


def _turn_picker(
    state: DashboardState,
    entry: Entry,
    title: str,
    verb: str,
    choose: Callable[[int], None],
    *first: Item,
) -> Picker:
    def read(client: Client) -> list[Item]:
        turns = [
            Item(f"{each.turn}. {each.text}", partial(choose, each.turn), each.outcome)
            for each in exchanges(client.events(entry.session.id))
            if each.turn and each.starts_turn and each.outcome != "running"
        ]
        return [*first, *reversed(turns), Item("0. The start", partial(choose, 0))]

    picker = Picker(title, verb, field=Field("Turn", hint="a number, or words of its prompt"))
    state.open(picker)
    state.read_for(picker, "Reading its turns…", entry.host, read, picker.fill)
    return picker


def hand_off(state: DashboardState, entry: Entry) -> None:
    def show(agents: list[Agent]) -> None:
        others = [agent for agent in agents if agent.name != entry.session.agent]
        picker.fill(
            [
                Item(a.name, partial(ask, a.name), "not installed" * (not a.installed))
                for a in sorted(others, key=lambda agent: not agent.installed)
            ]
        )

    def ask(agent: str) -> None:
        def submit() -> None:
            text, chosen = prompt.value.strip(), model.typed
            state.call_from(
                form,
                "Handing over…",
                entry.host,
                lambda client: client.handoff(entry.session.id, agent, text, model=chosen),
                done,
            )

        def done(after: Session) -> None:
            state.close(form)
            when = "now" if after.busy else "with its next prompt"
            state.say(f"{after.agent} takes over {after.name} {when}.")

        prompt = Field("Message", hint="none: it finishes any turn that was cut off")
        model = Field("Model", hint="the agent's own")
        body = words(f"{agent} gets the same worktree and queue, and a brief of the work so far.")
        form = Form(f"Hand {name} to {agent}", [prompt, model], "hand over", submit, body)
        state.open(form)

    name = state.name_of(entry)
    title = f"Who takes over {name} from {entry.session.agent}?"
    picker = Picker(title, "go on", field=Field("Agent"))
    state.open(picker)
    state.read_for(picker, "Listing the agents…", entry.host, lambda c: c.agents(), show)


def unsend(state: DashboardState, entry: Entry) -> None:
    def go() -> None:
        state.call_from(
            dialog, "Withdrawing…", entry.host, lambda c: c.unsend(entry.session.id), done
        )

    def done(texts: list[str]) -> None:
        if not texts:
            state.close(dialog)
            state.say(f"No prompt was queued for {name}.", "dim")
            return
        said, joined = f"Withdrew {counted(len(texts), 'prompt')} from {name}", "\n\n".join(texts)
        if state.dialog is not dialog:
            state.say(f"{said}.")
        again = partial(sessions.follow_up, state, entry, joined)
        dialog.title = said
        dialog.show(words(joined), {"f": ("edit, and send again", again)})

    name = state.name_of(entry)
    body = words("The prompts that the agent has not been given yet will never run.")
    dialog = Dialog(f"Withdraw the queue of {name}?", body, {"enter": ("withdraw", go)})
    state.open(dialog)


def import_conversation(state: DashboardState) -> None:
    def submit() -> None:
        state.read_for(
            form, "Asking the agents…", host.value, lambda c: c.conversations(repo=repo.typed), show
        )

    def show(found: list[Conversation]) -> None:
        if state.dialog is form:
            picker.fill([item(each) for each in found])
            state.open(picker)

    def item(each: Conversation) -> Item:
        note = labels.joined(each.agent, labels.age(each.updated_at), each.native_id[:8])
        return Item(each.title, partial(go, each), note)

    def go(chosen: Conversation) -> None:
        def work(client: Client) -> Session:
            return client.import_conversation(
                chosen.native_id,
                repo=repo.typed,
                agent=chosen.agent,
                name=name.typed,
                **sessions.sandbox_option(sandbox),
            )

        def refused(error: NucleicError) -> None:
            if error.code == "untrusted_config":
                sessions.offer_trust(state, host.value, repo.typed, picker, partial(go, chosen))

        started = partial(sessions.show_started, state, host.value, picker)
        state.call_from(picker, "Importing…", host.value, work, started, refused)

    repo, host = sessions.place_fields(state)
    name = Field("Name", hint="made from the conversation")
    sandbox = sessions.sandbox_field()
    fields = [repo, name, sandbox, *[host] * state.board.has_several_hosts]
    body = words("A session gets a copy of the conversation and of your uncommitted work.")
    form = Form("Import from an agent's own terminal", fields, "list them", submit, body)
    empty = "No agent holds such a conversation for this repository."
    picker = Picker("Import which conversation?", "import", field=Field("Words"), empty=empty)
    state.open(form)
