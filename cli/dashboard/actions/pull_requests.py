"""The commands that push a session's work to a pull request, and that stop its watch."""

from nucleic.api import Client, PullRequest, Session
from nucleic.cli.dashboard.actions.dialogs import Dialog, Form, words
from nucleic.cli.dashboard.actions.fields import Choice
from nucleic.cli.dashboard.model.session_list import Entry
from nucleic.cli.dashboard.model.state import DashboardState


def push(state: DashboardState, entry: Entry) -> None:
    def work(client: Client) -> PullRequest:
        if watch.value == "yes":
            return client.pull_request(entry.session.id, watch=True)
        return client.pull_request(entry.session.id)  # An older host does not know `watch`.

    def submit() -> None:
        state.call_from(form, "Pushing…", entry.host, work, done)

    def done(result: PullRequest) -> None:
        state.close(form)
        watching = " It is being watched." * result.watched
        state.say(f"Pushed {result.branch}.{watching} {result.url or result.fix or ''}")

    watch = Choice("Start a watch", ("no", "yes"))
    body = words(
        "This pushes its work, and opens or updates its pull request. A watch then gives failed "
        "checks and comments to the agent, and pushes its fixes. It never merges."
    )
    form = Form(f"Pull request for {state.name_of(entry)}", [watch], "push", submit, body)
    state.open(form)


def unwatch(state: DashboardState, entry: Entry) -> None:
    def go() -> None:
        state.call_from(
            dialog, "Stopping…", entry.host, lambda c: c.stop_watch(entry.session.id), done
        )

    def done(session: Session) -> None:
        state.close(dialog)
        state.say(f"Stopped watching the pull request of {session.name}.")

    body = words("A turn that is under way goes on, but its work is not pushed.")
    title = f"Stop watching the pull request of {state.name_of(entry)}?"
    dialog = Dialog(title, body, {"enter": ("stop", go)})
    state.open(dialog)
