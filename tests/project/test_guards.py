"""What is written down outside the code is held against the code."""

import importlib.util
import json
import pkgutil
import re
import tomllib
from pathlib import Path

import pytest

from nucleic.core.limits import MIB
from nucleic.operations.doctor import all_checks, setup_checks
from nucleic.operations.doctor.agent_checks import tested_versions as versions_tested
from nucleic.processes import daemons
from nucleic.store.config.user_config import Config
from nucleic.store.home import Home
from nucleic.supervisor.login import units
from tests.support.login_manager import job_in
from tests.support.real_agents import PACKAGES

ROOT = Path(__file__).parents[2]


def text_of(path):
    return (ROOT / path).read_text(encoding="utf-8")


@pytest.mark.parametrize("render", [units.systemd_unit, units.launchd_agent])
def test_a_unit_runs_what_a_command_would(render):
    home = Home(Path("/data/nucleic"), Path("/config/nucleic.toml"))
    argv, _ = job_in(render(units.Job.of(home, {})))
    assert argv == daemons.command("nucleic.supervisor", home.as_arguments())
    module, *arguments = argv[argv.index("-m") + 1 :]
    assert importlib.util.find_spec(f"{module}.__main__")
    assert Home.from_arguments(arguments) == home


def test_the_manual_quotes_the_units_truly():
    job = units.Job.of(Home.at("/nucleic"), {})
    settings = re.findall(
        r"`(\w+=[-.\w]+)`", text_of("docs/guides/service.md").partition("## Logout")[0]
    )
    assert settings
    assert set(settings) <= set(units.systemd_unit(job).splitlines())


def test_every_entry_point_is_a_function_in_a_shipped_package():
    project = tomllib.loads(text_of("pyproject.toml"))
    scripts = project["project"]["scripts"]
    assert "nucleic" in scripts
    for target in scripts.values():
        assert callable(pkgutil.resolve_name(target))
        package = ".".join(target.split(".")[:2])
        assert package in project["tool"]["setuptools"]["package-dir"]


def test_the_documented_defaults_are_all_the_real_ones():
    block = re.search(r"```toml\n(.*?)```", text_of("docs/reference/configuration.md"), re.DOTALL)[
        1
    ]
    defaults = Config().model_dump(by_alias=True)
    stated = Config().model_dump(by_alias=True, exclude_none=True)
    assert tomllib.loads(block) == {k: v for k, v in stated.items() if defaults[k] != {}}
    tables = [defaults, *(value for value in defaults.values() if isinstance(value, dict))]
    unset = {key for table in tables for key, value in table.items() if value is None}
    assert set(re.findall(r"^# (\w+) = ", block, re.MULTILINE)) == unset


def test_the_manual_has_every_check_of_the_doctor_and_its_limits():
    table = text_of("docs/reference/commands.md").partition("| check |")[2].partition("\n\n")[0]
    assert set(re.findall(r"`(\w+)`", table)) == set(all_checks.CHECKS)
    for limit in (setup_checks.DISK_FULL_BYTES, setup_checks.DISK_LOW_BYTES):
        assert f"under {limit // MIB:,} MiB" in table


def test_the_doctor_calls_tested_the_versions_that_the_tests_run():
    pinned = json.loads(text_of("tests/agents/package.json"))["dependencies"]
    for protocol, package in PACKAGES.items():
        assert pinned[package] in versions_tested(protocol)


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, such as Debian 12's, matches those wrongly. Use an atomic group."""
    folders = tomllib.loads(text_of("pyproject.toml"))["tool"]["setuptools"]["package-dir"]
    sources = (path for folder in folders.values() for path in (ROOT / folder).rglob("*.py"))
    possessive = re.compile(r"\)(?:[*+?]|\{[\d,]+\})\+")
    assert [path for path in sources if possessive.search(text_of(path))] == []
