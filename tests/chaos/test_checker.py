"""The checker by itself. `test_chaos.py` shows that it catches each planted fault."""

import ast
import sys
from pathlib import Path

from tests.chaos import checker
from tests.chaos.plants import PLANTS


def test_every_rule_has_a_planted_fault():
    rules = {rule.__name__ for rule in (*checker.SESSION_RULES, *checker.RUN_RULES)}
    assert {rule for rule, *_ in PLANTS} == rules


def test_half_a_row_in_a_transcript_is_not_passed_over(tmp_path):
    (tmp_path / "transcript.ndjson").write_text('{"seq":1,"kind":"a"}\n{"seq":2,"kind":"b"}')
    assert list(checker.transcript_is_whole({"transcript": checker.read_transcript(tmp_path)}))


def test_the_checker_imports_only_the_standard_library():
    nodes = list(ast.walk(ast.parse(Path(checker.__file__).read_text())))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    assert modules <= sys.stdlib_module_names
