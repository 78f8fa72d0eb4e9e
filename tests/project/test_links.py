"""Every link, anchor and source path in the Markdown files leads somewhere."""

import os
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
UNTRACKED = {"build", "dist", "node_modules", "__pycache__"}
FENCE = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"(`+)(.+?)\1", re.DOTALL)
PATH = re.compile(r"[\w.-]+(/[\w.-]+)*/?")
# The manual uses these as examples, or names them before they exist.
EXAMPLES = {"fixtures/toy/", "tests/recording/toy_scenarios.py", "src/app.py"}


def project_files():
    for folder, folders, files in os.walk(ROOT):
        folders[:] = [n for n in folders if n not in UNTRACKED and not n.startswith(".")]
        yield from (Path(folder, name) for name in files)


FILES = sorted(project_files())
PAGES = [path for path in FILES if path.suffix == ".md"]
FOLDERS = {path.relative_to(ROOT).parts[0] for path in FILES} | {".ci", ".github"}


def prose_of(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page):
    """The anchors that GitHub makes of the page's headings."""
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\(([^)\s]+)\)", CODE.sub("", prose_of(page))):
        if re.match(r"\w+:", link):
            continue
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            yield link


def missing_paths(page):
    """A path starts at the root or beside the page. A bare module may be anywhere below it."""
    is_readme = page.name == "README.md"
    below = page.parent if is_readme else ROOT
    for _, word in CODE.findall(prose_of(page)):
        if not PATH.fullmatch(word) or word in EXAMPLES:
            continue
        if "/" not in word:
            if word.endswith(".py") and not any(
                file.name == word and file.is_relative_to(below) for file in FILES
            ):
                yield word
            continue
        is_source = word.endswith(".py") or word.split("/")[0] in FOLDERS
        is_subfolder = is_readme and word.endswith("/")
        if (is_source or is_subfolder) and not any(
            (start / word).exists() for start in (ROOT, page.parent)
        ):
            yield word


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_names_only_what_exists(page):
    assert [*broken_links(page), *missing_paths(page)] == []


def test_the_contents_link_to_every_page_of_the_manual():
    contents = ROOT / "docs" / "README.md"
    linked = re.findall(r"\]\(([^)#]+\.md)", prose_of(contents))
    manual = {page for page in PAGES if page.is_relative_to(contents.parent)}
    assert {contents, *(contents.parent / link for link in linked)} == manual


def test_broken_references_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `good` heading\n"
        "[a](#a-good-heading) [b](#gone) [c](gone.md) [d](https://example.org/gone)\n"
        "`core/limits.py` `core/gone.py` `tests/gone` `gone.py` `origin/main`\n"
        "```\n[e](quoted.md)\n```\n"
    )
    assert list(broken_links(page)) == ["#gone", "gone.md"]
    assert list(missing_paths(page)) == ["core/gone.py", "tests/gone", "gone.py"]
