"""The manual's guides run as written, and its links and Python names lead somewhere."""

import pkgutil
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from mmsr.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_every_block_of_the_guides_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs/guides.md").read_text()
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.S):
        if language == "python":
            exec(code, {})
            continue
        for line in code.splitlines():
            result = CliRunner().invoke(main, shlex.split(line)[1:], catch_exceptions=False)
            assert result.exit_code == 0, f"{line}\n{result.output}"
    made = ("table-1/results.tex", "table-2/report.html", "thermal.onnx", "my-table/results.json")
    assert all((tmp_path / name).is_file() for name in made)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", ["api.md", "papers.md"])
def test_python_names_exist(page):
    names = re.findall(r"`(mmsr\.[\w.]+)", (ROOT / "docs" / page).read_text())
    assert len(names) > 10 and all(pkgutil.resolve_name(name) for name in names)
