"""Fixtures that the whole suite shares."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def empty_cache(tmp_path_factory):
    """No test sees the datasets that its user has fetched."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MMSR_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data() -> Path:
    """The folder of real recordings and datasets. A test that asks for it skips without it."""
    folder = os.environ.get("MMSR_TEST_DATA")
    if not folder:
        pytest.skip("set MMSR_TEST_DATA to the folder of real data")
    return Path(folder).resolve()


@pytest.fixture
def in_browser(tmp_path_factory):
    """Loads a page in headless Chromium, and returns what a script run on it returns."""
    chromium = shutil.which("chromium") or pytest.skip("needs chromium")

    def run(page, script):
        folder = tmp_path_factory.mktemp("browser")
        probe = f"document.body.textContent = JSON.stringify((() => {{{script}}})())"
        (folder / "page.html").write_text(
            page.read_text() + f"<script>addEventListener('load', () => {{{probe}}})</script>"
        )
        flags = ["--headless", "--disable-gpu", "--dump-dom", f"--user-data-dir={folder}/profile"]
        flags += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        command = [chromium, *flags, (folder / "page.html").as_uri()]
        dom = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
        return json.loads(html.unescape(re.search(r"<body[^>]*>(.*)</body>", dom, re.S)[1]))

    return run
