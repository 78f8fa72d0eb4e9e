"""`config.toml`. Everything has a default, and an unknown key is an error."""

import re
import shlex
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, Field

from nucleic.core.addresses import (
    check_contact,
    check_fixed_address,
    check_host,
    check_websocket_url,
)
from nucleic.core.destinations import check_entry
from nucleic.core.errors import NucleicError
from nucleic.core.limits import BUDGET_MAX, WATCH_FIXES_MAX
from nucleic.core.risk import Mode
from nucleic.core.session.alerts import Reason
from nucleic.core.session.restart import RestartPolicy
from nucleic.core.session.spending import Budget
from nucleic.store.config.toml_files import Table, Text, read_toml
from nucleic.store.home import Home


def _check_web_address(address: str) -> str:
    if not re.fullmatch(r"https?://[^\s/]+(/\S*)?", address):
        raise ValueError("it should be a whole URL, beginning with https:// or http://")
    return address


def _check_page_address(address: str) -> str:
    try:
        check_websocket_url(f"ws{_check_web_address(address).removeprefix('http')}")
    except ValueError:
        message = "it should be a URL with no ? or #, such as https://nucleic.example.org/"
        raise ValueError(message) from None
    return address


def _check_absolute(path: str) -> str:
    if not path.startswith(("/", "~/")):
        raise ValueError("it should begin with / or ~/")
    return path


def _check_from_root(path: str) -> str:
    if not path.startswith("/"):
        raise ValueError("it should begin with /")
    return path


def _check_shell_words(command: str) -> str:
    try:
        words = shlex.split(command)
    except ValueError:
        words = []
    if not words:
        raise ValueError("it should be a command, such as /opt/nucleic/bin/nucleic")
    return command


def _check_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not (re.fullmatch(r"[\w-]+", name, re.ASCII) and re.fullmatch("[!-~][ -~]*", value)):
            raise ValueError(f"{name!r} should be a header's name, with one line of ASCII")
    return headers


WebAddress = Annotated[str, AfterValidator(_check_web_address)]
AbsolutePath = Annotated[Text, AfterValidator(_check_absolute)]
WebSocketUrl = Annotated[str, AfterValidator(check_websocket_url)]
Headers = Annotated[dict[str, str], AfterValidator(_check_headers)]
Seconds = Annotated[float, Field(gt=0, le=365 * 86400)]
Count = Annotated[int, Field(ge=1)]
Dollars = Annotated[float, Field(gt=0, le=BUDGET_MAX)]
Tokens = Annotated[int, Field(gt=0, le=BUDGET_MAX)]
Price = Annotated[float, Field(ge=0, le=1_000_000)]
VariableName = Annotated[str, Field(pattern=r"^[^=\x00]+$")]


class AgentConfig(Table):
    protocol: str | None = None  # `operations/configuration.py` holds these against the adapters.
    command: Annotated[list[Text], Field(min_length=1)] | None = None
    args: list[Text] = Field(default_factory=list)
    env: dict[VariableName, Text] = Field(default_factory=dict)
    approvals: Literal["stdio", "mcp"] = "stdio"
    ask_all: bool = True


class RecoveryConfig(Table):
    continues: bool = Field(default=True, alias="continue")
    max_restarts: Annotated[int, Field(ge=0)] = RestartPolicy.restarts_max
    backoff_s: Annotated[float, Field(ge=0, le=60)] = RestartPolicy.backoff_s

    @property
    def policy(self) -> RestartPolicy:
        return RestartPolicy(self.max_restarts, self.backoff_s)


class BudgetConfig(Table):
    session_usd: Dollars | None = None
    session_tokens: Tokens | None = None
    day_usd: Dollars | None = None
    day_tokens: Tokens | None = None

    @property
    def session(self) -> Budget:
        return Budget(usd=self.session_usd, tokens=self.session_tokens)

    @property
    def day(self) -> Budget:
        return Budget(usd=self.day_usd, tokens=self.day_tokens)


class PriceConfig(Table):
    """Dollars for a million tokens."""

    input: Price
    output: Price
    cached_input: Price | None = None  # Unset means that cached input costs as much as other input.

    def cost_usd(self, tokens_in: int, tokens_cached: int, tokens_out: int) -> float:
        cached = min(tokens_cached, tokens_in)
        cached_price = self.input if self.cached_input is None else self.cached_input
        total = (tokens_in - cached) * self.input + cached * cached_price + tokens_out * self.output
        return total / 1_000_000


class RepoConfig(Table):
    setup: Text | None = None
    teardown: Text | None = None
    base: Text | None = None
    check: Text | None = None


class OtlpConfig(Table):
    endpoint: WebAddress
    headers: Headers = Field(default_factory=dict, repr=False)
    timeout_s: Seconds = 10


class NotifyConfig(Table):
    on: list[Reason] = Field(default_factory=lambda: list(get_args(Reason)))
    bell: bool = True
    desktop: bool = True
    command: Text | None = None
    webhook: WebAddress | None = Field(default=None, repr=False)
    webhook_headers: Headers = Field(default_factory=dict, repr=False)


class SyncConfig(Table):
    listen: Annotated[str, AfterValidator(check_fixed_address)] | None = None
    address: WebSocketUrl | None = None
    relay: WebSocketUrl | None = None

    @property
    def is_on(self) -> bool:
        return self.listen is not None or self.relay is not None


class WebConfig(Table):
    url: Annotated[str, AfterValidator(_check_page_address)] | None = None
    folder: AbsolutePath | None = None
    push: bool = True
    # Push services demand a contact. This one is the same for every user, so it identifies nobody.
    push_contact: Annotated[str, AfterValidator(check_contact)] = "mailto:nucleic@example.com"
    push_trusted_hosts: list[Annotated[str, AfterValidator(check_host)]] = Field(
        default_factory=list
    )


class SandboxConfig(Table):
    default: bool = False
    hosts: list[Annotated[str, AfterValidator(check_entry)]] = Field(default_factory=list)
    read: list[AbsolutePath] = Field(default_factory=list)
    write: list[AbsolutePath] = Field(default_factory=list)
    env: list[VariableName] = Field(default_factory=list)  # Names, or patterns such as AWS_*.
    memory_mb: Annotated[int, Field(ge=64)] | None = None


class ClusterConfig(Table):
    """`program`, `home` and `user` are those on the nodes."""

    program: Annotated[Text, AfterValidator(_check_shell_words)] = "nucleic"
    home: Annotated[Text, AfterValidator(_check_from_root)] = "/var/lib/nucleic"
    user: Text | None = None  # Unset means the user that Nomad's client runs as.
    datacenters: Annotated[list[Text], Field(min_length=1)] = Field(default_factory=lambda: ["*"])
    node_pool: Text = "default"
    host_network: Text | None = None  # The network of each node on which its gateway listens.
    port: Annotated[int, Field(ge=1, le=65535)] | None = None  # Unset means that Nomad chooses.
    cpu: Count = 500  # What a session asks for, in MHz.
    memory: Annotated[int, Field(ge=10)] = 1024  # The same, in MB.


class WatchConfig(Table):
    poll_s: Seconds = 30
    max_fixes: Annotated[int, Field(ge=1, le=WATCH_FIXES_MAX)] = 5


class Config(Table):
    default_agent: str | None = None
    approve: Mode = "edits"
    sleep_after_s: Annotated[float, Field(ge=0, le=365 * 86400)] = 900
    max_running: Count = 32
    max_starting: Count = 4
    spare_worker: bool = True
    keep_awake: bool = True
    unresponsive_after_s: Seconds = 15
    capture: bool = False
    crash_reports: bool = False
    agents: dict[str, AgentConfig] = Field(default_factory=dict)
    repos: dict[Text, RepoConfig] = Field(default_factory=dict)
    prices: dict[Text, PriceConfig] = Field(default_factory=dict)  # By model, or else by agent.
    recovery: RecoveryConfig = RecoveryConfig()
    budget: BudgetConfig = BudgetConfig()
    notify: NotifyConfig = NotifyConfig()
    sync: SyncConfig = SyncConfig()
    web: WebConfig = WebConfig()
    sandbox: SandboxConfig = SandboxConfig()
    cluster: ClusterConfig = ClusterConfig()
    watch: WatchConfig = WatchConfig()
    otlp: OtlpConfig | None = None

    def price_of(self, agent: str, model: str | None) -> PriceConfig | None:
        return self.prices.get(model or agent) or self.prices.get(agent)


def load_config(home: Home) -> Config:
    return read_toml(home.config_file, Config)


class LiveConfig:
    """For long-lived processes: follows edits, and outlasts a file that is broken meanwhile."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._stamp: tuple[int, int] | None = (-1, -1)
        # With no readable config, the user's wish is unknown, so nothing is spent or sent unasked.
        cautious = {"recovery": {"continue": False}, "web": {"push": False}}
        self._config = Config.model_validate(cautious)

    def __call__(self) -> Config:
        try:
            status = self._home.config_file.stat()
            stamp = (status.st_mtime_ns, status.st_size)
        except OSError:
            stamp = None
        if stamp != self._stamp:
            try:
                self._config = load_config(self._home)
            except NucleicError:
                return self._config
            finally:
                self._stamp = stamp
        return self._config
