"""The dashboard redraws when time alone changes its screen, and otherwise stays idle."""

import re
import time
from dataclasses import replace

from nucleic.cli.dashboard import app
from nucleic.cli.dashboard.model import session_list
from nucleic.core.transcript.records import timestamp
from tests.cli.dashboard.headless import dashboard, in_loop
from tests.cli.dashboard.hosts import Host, session


def age_shown(ui):
    return int(re.search(r" (\d+)s\b", ui.text)[1])


@in_loop
async def test_an_idle_dashboard_is_not_redrawn_until_a_message_expires(monkeypatch):
    ticks, frames, draw = [], [], app.draw
    monkeypatch.setattr(session_list, "_AGE_REDRAW_S", float("inf"))
    monkeypatch.setattr(app, "draw", lambda *args: frames.append(args) or draw(*args))
    async with dashboard(Host(session("one")), must_end=lambda: ticks.append(None)) as ui:
        ui.app.post(lambda: ui.app.state.say("A passing remark"))
        await ui.see("A passing remark", "[Conversation]", without="loading…")
        ticks.clear()
        frames.clear()
        await ui.until(lambda: len(ticks) >= 3)
        assert not frames
        ui.now += 100
        await ui.see(without="A passing remark")


@in_loop
async def test_the_age_of_a_new_session_counts_up():
    new = replace(session("new"), created_at=timestamp(time.time()))
    async with dashboard(Host(new)) as ui:
        await ui.see("[Conversation]", without="loading…")
        first = age_shown(ui)
        await ui.until(lambda: age_shown(ui) >= first + 2, "the age to count up")
