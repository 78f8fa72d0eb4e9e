"""Finds the real third-party tools that some tests run."""

import os
import shutil
import sys
from pathlib import Path

import pytest

NODE_MODULES = Path(__file__).parents[2] / "build/tools/node_modules"
NOMAD_BIN = Path(__file__).parents[2] / "build/nomad/bin"
_PATH = os.environ["PATH"]  # The `nucleic` fixture replaces it with a bare one.


def tool(name):
    """The program's path. Without it the test is skipped, except in CI."""
    folders = (Path(sys.executable).parent, NODE_MODULES / ".bin", NOMAD_BIN, _PATH)
    if found := shutil.which(name, path=os.pathsep.join(map(str, folders))):
        return Path(found)
    return _skip(f"{name} is not installed: see docs/contributing.md")


def built_page():
    """The folder of the real page. Without it the test is skipped, except in CI."""
    folder = Path(__file__).parents[2] / "sync/web/page"
    return folder if (folder / "index.html").exists() else _skip("no page is built: make page")


def isolation(*, as_root=False):
    """Skips the test outside scripts/isolated, except in CI. One that needs root skips without."""
    if os.environ.get("NUCLEIC_TEST_ISOLATED") != "1":
        _skip("this runs only under scripts/isolated")
    if as_root and os.getuid() != 0:
        pytest.skip("only root can make the network links that this needs")


def _skip(missing):
    assert os.environ.get("NUCLEIC_TEST_TOOLS") != "required", missing
    return pytest.skip(missing)
