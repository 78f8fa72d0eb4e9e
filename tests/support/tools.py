"""Finds the real third-party tools that some tests run."""

import os
import shutil
import sys
from pathlib import Path

import pytest

NODE_MODULES = Path(__file__).parents[2] / "build/tools/node_modules"
_PATH = os.environ["PATH"]  # The `nucleic` fixture replaces it with a bare one.


def tool(name):
    """The program's path. Without it the test is skipped, except in CI."""
    folders = (Path(sys.executable).parent, NODE_MODULES / ".bin", _PATH)
    if found := shutil.which(name, path=os.pathsep.join(map(str, folders))):
        return Path(found)
    missing = f"{name} is not installed: see docs/contributing.md"
    assert os.environ.get("NUCLEIC_TEST_TOOLS") != "required", missing
    return pytest.skip(missing)
