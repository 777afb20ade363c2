import shutil

import pytest

from mmsr.calibrate.pipeline import calibrate_rig
from mmsr.rig import Rig
from mmsr.simulate.boards import BoardSimulation
from mmsr.simulate.cameras import simulated_rig


@pytest.fixture(scope="session")
def simulation():
    """A 160×120 thermal camera beside 448×252 colour and depth."""
    return BoardSimulation(rig=simulated_rig(0.35, (160, 120)), views=8, infrared=True)


@pytest.fixture(scope="session")
def recorded(simulation, tmp_path_factory):
    folder = tmp_path_factory.mktemp("boards")
    simulation.record(folder)
    return folder


@pytest.fixture(scope="session")
def copy_of(recorded, tmp_path_factory):
    """Makes a new folder with some of the recording's streams and files."""

    def copy(*names):
        folder = tmp_path_factory.mktemp("shots")
        for name in names:
            copier = shutil.copytree if (recorded / name).is_dir() else shutil.copy
            copier(recorded / name, folder / name)
        return folder

    return copy


@pytest.fixture(scope="session")
def clean(copy_of, simulation):
    """The rig that the untouched colour and thermal views give."""
    return Rig.load(calibrate_rig(copy_of("visible", "thermal"), simulation.board).rig)
