"""Adds one step to the build that pyproject.toml describes: building the page from web/."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

PAGE = Path("sync", "web", "page")
NPM_STEPS = (("ci", "--include=dev", "--no-audit", "--no-fund"), ("run", "build"))
STEP_TIMEOUT_S = 600


def build_page(target: Path) -> None:
    """Builds in a copy, so that it leaves nothing in the source and takes nothing stale from it."""
    with tempfile.TemporaryDirectory() as scratch:
        web = Path(scratch, "web")
        shutil.copytree("web", web, ignore=shutil.ignore_patterns("node_modules"))
        for step in NPM_STEPS:
            subprocess.run(
                ["npm", *step],
                cwd=web,
                stdin=subprocess.DEVNULL,
                timeout=STEP_TIMEOUT_S,
                check=True,
            )
        shutil.copytree(scratch / PAGE, target)


class BuildWithPage(build_py):
    def run(self) -> None:
        super().run()
        if self.editable_mode:  # A checkout serves the page that `make page` builds.
            return
        target = Path(self.build_lib, "nucleic", PAGE)
        shutil.rmtree(target, ignore_errors=True)
        try:
            build_page(target)
        except (OSError, subprocess.SubprocessError) as error:
            self.warn(
                f"Nucleic is built without its page ({error}). Everything else works. "
                "For the page, install Node 20.19 or newer with npm, and build again."
            )


setup(cmdclass={"build_py": BuildWithPage})
