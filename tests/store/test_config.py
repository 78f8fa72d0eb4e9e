import os

import pytest

from nucleic.core.errors import NucleicError
from nucleic.core.limits import CONFIG_BYTES_MAX
from nucleic.operations.configuration import all_agents, checked_config
from nucleic.store.config.user_config import Config, LiveConfig, load_config
from nucleic.store.home import Home

SAMPLE = (
    'max_running = 3\n[agents."修复"]\nprotocol = "codex"\ncommand = ["é"]\nenv = { A = "ж" }\n'
)


@pytest.fixture
def home(tmp_path):
    return Home.at(tmp_path)


def loaded(home, data):
    home.config_file.write_bytes(data.encode() if isinstance(data, str) else data)
    return checked_config(home)


def test_no_file_means_the_defaults(home):
    assert load_config(home) == Config()


def test_a_table_overrides_only_what_it_sets_of_a_built_in_agent(home):
    claude = all_agents(loaded(home, '[agents.claude]\nargs = ["--verbose"]'))["claude"]
    assert (claude.protocol, claude.command, claude.args) == ("claude", ["claude"], ["--verbose"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_however_it_is_saved_it_means_the_same(home, encoding, newline):
    config = loaded(home, SAMPLE.replace("\n", newline).encode(encoding))
    assert (config.max_running, config.agents["修复"].env) == (3, {"A": "ж"})


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("max_runing = 1", "the nearest is 'max_running'"),
        ("[recovery]\ncontinu = true", "the nearest is 'recovery.continue'"),
        ('[otlp]\nendpoint = "http://localhost/"\nheader = {}', "the nearest is 'otlp.headers'"),
        ("continue = true", "the nearest is 'recovery.continue'"),
        ("[agents.claude]\narg = []", "the nearest is 'agents.claude.args'"),
        ('max_running = "3"', "'max_running' is wrong"),
        ("max_running = 0", "greater than or equal to 1"),
        ("sleep_after_s = nan", "'sleep_after_s' is wrong"),
        ('[agents.mine]\ncommand = ["x"]', "needs both"),
        ('[agents.claude]\nprotocol = "gemini"', "the protocols are claude, codex"),
        ("[agents.codex]\nask_all = false", "which only claude has"),
        ('default_agent = "nobody"', "the agents are claude, codex"),
        ("\nmax_running 3", "line 2"),
        ('sleep_after_s = "60"', "without quotes"),
        ('[recovery]\ncontinue = "false"', "without quotes"),
        ("```toml\nmax_running = 3\n```", "Markdown fence"),
        ("default_agent = “claude”", "curly quotes"),
        ("# é\n# é".encode("cp1252"), "byte 0xE9 on line 1"),
        ("max_running = 1".encode("utf-16-le"), "UTF-16"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("#" * (CONFIG_BYTES_MAX + 1), "over the limit", id="large"),
    ],
)
def test_a_broken_file_names_its_cause(home, data, cause):
    with pytest.raises(NucleicError) as raised:
        loaded(home, data)
    assert cause in raised.value.message
    assert str(home.config_file) in raised.value.fix


def test_a_long_lived_process_follows_edits_and_outlasts_a_broken_one(home):
    def save(text, version):
        home.config_file.write_text(text)
        os.utime(home.config_file, (version, version))

    save("broken", 1)
    config = LiveConfig(home)
    assert config().recovery.continues is False
    save("max_running = 2", 2)
    assert (config().max_running, config().recovery.continues) == (2, True)
    save("broken again", 3)
    assert config().max_running == 2
