"""The manual's links, options, source files and Python names lead somewhere."""

import pkgutil
import re
from pathlib import Path

import pytest

from mmsr.cli import main
from mmsr.train.recipe import Training

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / name for name in ("README.md", "CHANGELOG.md", "benchmarks/results/README.md")]
PAGES += [*sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("toolkit/mmsr/models/shipped/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_python_names_exist():
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    names = set(re.findall(r"`(mmsr\.[\w.]+)", manual))
    assert len(names) > 50 and all(pkgutil.resolve_name(name) for name in names)


def options_of(command):
    own = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
    return own.union(*map(options_of, getattr(command, "commands", {}).values()))


def test_options_exist():
    manual = "".join(page.read_text() for page in (ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")))
    named = set(re.findall(r"`(--[a-z][\w-]*)", manual))
    assert len(named) > 50 and named <= options_of(main)


def test_the_recipe_tables_list_a_profiles_keys():
    tables = (ROOT / "docs/training.md").read_text().partition("## Recipes")[2]
    first_cells = "".join(re.findall(r"^\| (.*?) \|", tables, re.M))
    assert set(re.findall(r"`(\w+)`", first_cells)) == set(Training.model_fields)


def test_the_architecture_names_source_files_that_exist():
    named = set(re.findall(r"`([\w/]+\.py)`", (ROOT / "docs/architecture.md").read_text()))
    missing = [name for name in named if not any((ROOT / "toolkit").rglob(name))]
    assert len(named) > 50 and missing == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []
