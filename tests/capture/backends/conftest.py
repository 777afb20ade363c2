"""The cameras' own libraries, kept away from every network."""

import os

import pytest

from mmsr.capture.backends import aravis, realsense_sdk
from mmsr.errors import MissingDependencyError


def _need(load):
    try:
        return load()
    except MissingDependencyError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


@pytest.fixture(scope="session")
def rs():
    return _need(realsense_sdk.sdk)


@pytest.fixture(scope="session")
def arv():
    """Aravis, with its in-process camera as the only interface."""
    library = _need(aravis.library)
    library.arv_disable_interface(b"GigEVision")
    library.arv_disable_interface(b"USB3Vision")
    library.arv_enable_interface(b"Fake")
    return library
