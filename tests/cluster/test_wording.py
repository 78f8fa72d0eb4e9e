"""Constraints as people write them, and Nomad's reasons in plain words."""

import pytest

from nucleic.api import NucleicError
from nucleic.cluster import constraints, nodes, reasons
from nucleic.cluster.allocations import Resources
from nucleic.cluster.node_task import session_environment
from nucleic.cluster.nomad import Nomad


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("${attr.kernel.name} = linux", ("${attr.kernel.name}", "=", "linux")),
        ("meta.gpu=true", ("${meta.gpu}", "=", "true")),
        (" node.class != small ", ("${node.class}", "!=", "small")),
        ("node.name == 'big one'", ("${node.unique.name}", "=", "big one")),
        ("attr.cpu.numcores>=8", ("${attr.cpu.numcores}", ">=", "8")),
        ("meta.rack regexp ^a[0-9]=$", ("${meta.rack}", "regexp", "^a[0-9]=$")),
        ("attr.os.version version >= 12, < 14", ("${attr.os.version}", "version", ">= 12, < 14")),
        ("meta.tools set_contains_any go,zig", ("${meta.tools}", "set_contains_any", "go,zig")),
        ("meta.gpu is_set", ("${meta.gpu}", "is_set", "")),
    ],
)
def test_a_constraint_is_read_as_it_was_meant(text, meant):
    assert tuple(constraints.parse(text).for_nomad().values()) == meant


@pytest.mark.parametrize(
    "text",
    ["", "linux", "gpu = true", "meta.gpu =", "meta.a => 1", "meta.a is_set 1", "meta.a = b\nc"],
)
def test_a_bad_constraint_is_a_usage_error(text):
    with pytest.raises(NucleicError) as raised:
        Resources(constraints=[text])
    assert (raised.value.code, raised.value.exit_code) == ("bad_constraint", 2)


@pytest.mark.parametrize(
    ("filtered", "exhausted", "said"),
    [
        (None, {"memory": 3}, "memory is exhausted on 3 nodes"),
        (
            {"${meta.gpu} = true": 2},
            {"cpu": 1},
            "cpu is exhausted on 1 node, and ${meta.gpu} = true rules out 2 nodes",
        ),
        ({"missing drivers": 1}, None, "raw_exec is off on 1 node"),
        ({"${node.unique.id} = a": 2}, {"memory": 1}, "memory is exhausted on 1 node"),
        ({"${node.unique.id} = a": 2}, None, "its node is not available"),
        (
            {"${node.unique.id} != a": 1, "${node.unique.id} != b": 1},
            None,
            "2 nodes cannot run this session",
        ),
        (None, None, "no node is available"),
    ],
)
def test_the_reason_for_queueing_is_a_plain_sentence(filtered, exhausted, said):
    metrics = {"ConstraintFiltered": filtered, "DimensionExhausted": exhausted}
    assert reasons.of_blocked(metrics) == said


def test_a_service_that_keeps_failing_is_not_taken_for_one_that_starts():
    events = [{"Type": "Terminated", "ExitCode": 72, "Time": 5}, {"Type": "Started", "Time": 6}]
    state = {"State": "running", "Failed": False, "Events": events}
    service = {"ClientStatus": "running", "TaskStates": {"node": state}}
    assert "config.toml" in reasons.of_task(service, has_served=False).reason
    assert reasons.of_task(service, has_served=True) is None


def test_a_node_gets_a_valid_name_that_no_host_has():
    assert nodes.free_name("Büro 1", []) == "B-ro-1"
    assert nodes.free_name("local", ["Local-2"]) == "local-3"
    assert nodes.free_name("../", []) == "node"


def test_sessions_get_nothing_of_nomad():
    of_task = {"NOMAD_TOKEN": "t", "HOME": "/h", "PATH": "/bin", "KEY": "k"}
    assert session_environment(of_task) == {"HOME": "/h", "PATH": "/bin:/h/.local/bin", "KEY": "k"}


@pytest.mark.parametrize(
    ("env", "code"),
    [
        ({"NOMAD_ADDR": "unix://{folder}/absent"}, "nomad_unreachable"),
        ({"NOMAD_ADDR": "hidden:4646"}, "nomad_settings"),
        ({"NOMAD_ADDR": "unix://{folder}/absent", "NOMAD_TOKEN": "hidden\nx"}, "nomad_settings"),
        ({"NOMAD_ADDR": "https://127.0.0.1:1", "NOMAD_CACERT": "{folder}/no"}, "nomad_settings"),
    ],
)
def test_bad_settings_are_explained_and_not_quoted(env, code, tmp_path):
    env = {name: value.format(folder=tmp_path) for name, value in env.items()}
    with pytest.raises(NucleicError) as raised, Nomad(env) as nomad:
        nomad.get("nodes", "node:read")
    assert raised.value.code == code and "hidden" not in raised.value.message
