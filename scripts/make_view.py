"""Links the source folders under build/view/nucleic, where static tools can follow imports."""

import shutil
import tomllib
from pathlib import Path

root = Path(__file__).resolve().parent.parent
view = root / "build" / "view" / "nucleic"
shutil.rmtree(view, ignore_errors=True)
view.mkdir(parents=True)
(view / "__init__.py").touch()
project = tomllib.loads((root / "pyproject.toml").read_text())
for folder in project["tool"]["setuptools"]["package-dir"].values():
    (view / folder).symlink_to(Path("../../..") / folder)
