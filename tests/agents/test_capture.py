"""A capture of a real CLI becomes a fixture."""

from nucleic.operations.doctor.agent_checks import tested_versions as versions_tested
from tests.support.capture_checks import SCRIPT, check_a_captured_turn


def test_a_real_agents_capture_exports_as_a_fixture_with_no_content(machine, agent):
    real = machine(agent)
    exported = check_a_captured_turn(real, real.run(SCRIPT, agent=agent, capture=True))
    assert exported.version in versions_tested(agent)
