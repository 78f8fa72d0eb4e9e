import json

import pytest

from nucleic.api import Client, NucleicError
from nucleic.core.limits import MIB, ROW_BYTES_MAX
from nucleic.core.transcript import events as e
from nucleic.core.transcript.sanitising import MASK, masked, sanitised
from nucleic.store.transcript.writer import TranscriptWriter
from tests.support.sample_events import stored_session

FILLER = "A1b2" * 8  # Put together here, so that no scanner takes this file for a leak.


@pytest.mark.parametrize(
    "template",
    [
        "key: sk-ant-api03-{}",
        "ghp_{}",
        "eyJ{0}.eyJ{0}.{0}",
        "https://me:{}@example.com/repo",
        "Authorization: Bearer {}",
        'export STRIPE_API_KEY="{}"',
        "aws_secret_access_key = {}",
        "-----BEGIN OPENSSH PRIVATE KEY-----\n{}\n-----END OPENSSH PRIVATE KEY-----",
        "-----BEGIN PRIVATE KEY-----\n{}",
    ],
)
def test_a_recognisable_credential_is_masked(template):
    shown = masked(f"before {template.format(FILLER)}")
    assert FILLER not in shown
    assert shown.startswith("before ")
    assert MASK in shown


@pytest.mark.parametrize(
    "text",
    [
        "task-1234567890abcdefghijklmnop",
        "npm_config_user_agent_and_more_words",
        "API_KEY=$FROM_THE_ENVIRONMENT",
        "TOKEN = read_token()",
        "https://example.com:8080/a@b",
        "commit 0123456789abcdef0123456789abcdef01234567",
    ],
)
def test_ordinary_output_is_left_alone(text):
    assert masked(text) == text


@pytest.mark.parametrize("unit", ["eyJ", "sk-", "://a:", "-----BEGIN PRIVATE KEY-----", "TOKEN="])
def test_a_megabyte_of_near_misses_is_got_through(unit):
    assert masked(unit * (MIB // len(unit)))


def test_a_request_and_a_prompt_are_never_changed():
    hidden = f"echo \x1b[8m ghp_{FILLER}"
    request = e.ApprovalRequested(id="a", tool="Bash", summary=hidden, input={"command": hidden})
    for event in (request, e.PromptQueued(text=hidden)):
        assert sanitised(event) == (event, {})


@pytest.mark.parametrize("padding", ["", " " * ROW_BYTES_MAX], ids=["row", "blob"])
def test_only_a_raw_replay_shows_the_original(tmp_path, padding):
    folder, published = stored_session(tmp_path), []
    original = f"\x1b[31mghp_\x1b[0m{FILLER}{padding}"
    with TranscriptWriter(folder, published.extend) as journal:
        journal.record([e.ToolFinished(tool_id="t", status="ok", output=original)])
    client = Client(tmp_path)
    for record in (*published, *client.events("s1"), *client.replay("s1")):
        assert FILLER.encode() not in record.line
        assert b"private" not in record.line
    *_, last = client.replay("s1", raw=True)
    assert last.event.output == MASK + padding
    assert json.loads(last.line)["private"] == {"original": {"output": original}}


def test_replay_stops_at_any_seq_even_before_damage(tmp_path):
    turn = [e.PromptQueued(text="go"), e.TurnStarted(prompt=2), e.TurnFinished(outcome="failed")]
    folder, client = stored_session(tmp_path, *turn), Client(tmp_path)
    statuses = [client.session_at("s1", seq).status for seq in (2, 3, None)]
    assert statuses == ["starting", "running", "failed"]
    for beyond in (5, 10**30):
        with pytest.raises(NucleicError, match="the last one is 4"):
            client.session_at("s1", beyond)
    with folder.transcript.open("ab") as transcript:
        transcript.write(b"broken\nbroken\n")
    assert [record.seq for record in client.replay("s1", until=4)] == [1, 2, 3, 4]
