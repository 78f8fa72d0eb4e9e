"""The example in the contributing guide really adds an operation, locally and for a host."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

from tests.support.sample_events import stored_session

GUIDE = Path(__file__).parents[2] / "docs/contributing.md"
PROGRAM = """
import sys, types
import nucleic.api.client, nucleic.operations.sessions
from nucleic.api.declaring import operation
from nucleic.cli import group

def module(name, source):
    sys.modules[name] = types.ModuleType(name)
    exec(source, vars(sys.modules[name]))

module("nucleic.operations.sessions.turn_count", {work!r})
module("nucleic.cli.commands.turns", {command!r})

class WithTurns(nucleic.api.client.Client):
{declaration}

nucleic.api.Client = WithTurns
group._MODULES["turns"] = "turns"
from nucleic.cli import invocation, main
invocation.Client = WithTurns
main.run(["turns", "task"])

from nucleic.sync import calls
arguments = calls.checked_arguments("turns", {{"session": "task"}})
declared = calls.FORWARDED["turns"]
print(declared.scope, calls.invoke(WithTurns(), declared, arguments))
"""


def test_the_example_works_from_the_command_line_and_through_the_gateways_table(tmp_path):
    section = GUIDE.read_text().split("## Adding an operation")[1].split("\n## ")[0]
    work, declaration, command = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    stored_session(tmp_path)
    indented = textwrap.indent(declaration, "    ")
    program = PROGRAM.format(work=work, command=command, declaration=indented)
    done = subprocess.run(
        [sys.executable, "-P", "-c", program],
        env={"NUCLEIC_HOME": str(tmp_path), "HOME": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.stdout == "0\nview 0\n", done.stderr
