import shutil

import pytest

from mmsr.align import align_session
from mmsr.simulate.recording import Simulation


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """Records a simulation once. Tests must not change its folder."""
    folders = {}

    def record(simulation):
        if simulation not in folders:
            folders[simulation] = tmp_path_factory.mktemp("recorded") / "room"
            simulation.record(folders[simulation])
        return folders[simulation]

    return record


@pytest.fixture(scope="session")
def room():
    return Simulation(0, seconds=1.5, scale=0.5)


@pytest.fixture
def session(recorded, room, tmp_path):
    """A copy of the room's recording, to damage."""
    return shutil.copytree(recorded(room), tmp_path / "room")


@pytest.fixture(scope="session")
def aligned(recorded, room, tmp_path_factory):
    return align_session(recorded(room), tmp_path_factory.mktemp("aligned"))
