"""Fixtures that the whole suite shares."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data() -> Path:
    """The folder of real recordings and datasets. A test that asks for it skips without it."""
    folder = os.environ.get("MMSR_TEST_DATA")
    if not folder:
        pytest.skip("set MMSR_TEST_DATA to the folder of real data")
    return Path(folder).resolve()
