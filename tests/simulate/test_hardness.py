"""The simulated rig is as hard to align as a real one."""

import cv2
import numpy as np
import pytest

from mmsr.rig import Rig
from mmsr.rig.pose import invert, twist_from_pose
from mmsr.simulate.recording import STREAMS, Faults, Simulation, Stills

every_room = pytest.mark.parametrize("seed", range(3))


def steps(picture):
    """The range of values among each pixel's neighbours."""
    spread = cv2.morphologyEx(picture.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((3, 3)))
    return spread.max(axis=2) if spread.ndim == 3 else spread


@pytest.mark.parametrize("other", ["visible", "depth"])
def test_the_thermal_camera_is_at_least_5_cm_from_the_others(other):
    assert np.linalg.norm(Simulation().rig.transform("thermal", other)[:3, 3]) >= 0.05


def test_each_camera_has_its_own_lens_and_clock():
    simulation = Simulation()
    assert len({simulation.rig.camera(name).distortion for name in STREAMS}) == 3
    assert len({simulation.clock(name)[0] for name in STREAMS}) == 3
    assert 1 / simulation.clock("visible")[1] == pytest.approx(29.87)


@every_room
def test_surfaces_lie_from_half_a_metre_to_three(seed):
    simulation = Simulation(seed, scale=0.125)
    depth_m = np.array([simulation.view("depth", t).depth_m for t in np.arange(0, 4.5, 0.25)])
    assert depth_m.min() < 0.6
    assert depth_m.max() > 2.9
    assert np.mean(depth_m < 1.2) > 0.1
    assert np.mean(depth_m > 2.5) > 0.1


@every_room
def test_the_hand_turns_at_30_degrees_a_second(seed):
    poses = Simulation(seed).pose("depth", np.arange(0, 3, 1 / 30))
    turns = np.linalg.norm(twist_from_pose(invert(poses[:-1]) @ poses[1:])[:, 3:], axis=1)
    assert 30 <= np.degrees(turns.max()) * 30 < 45


@pytest.mark.parametrize(("near_m", "far_m"), [(0.5, 1.5), (2, 3.5)])
def test_depth_noise_is_2_mm_times_z_squared_and_there_are_holes(near_m, far_m):
    simulation = Simulation(scale=0.5)
    truth, measured = simulation.view("depth", 0).depth_m, simulation.frame("depth", 0) / 1000
    chosen = (measured > 0) & (truth > near_m) & (truth < far_m)
    assert np.std(((measured - truth) / truth**2)[chosen]) == pytest.approx(0.002, rel=0.1)
    assert 0.01 < np.mean(measured == 0) < 0.15


def test_a_session_gets_the_calibration_with_its_errors(tmp_path):
    faults = Faults(calibration_turn_deg=0.3, calibration_focal=0.01)
    stills = Stills(seconds=0.5, scale=0.125, rate_hz=1, faults=faults)
    stills.record(tmp_path)
    written, true = Rig.load(tmp_path / "rig.yaml"), stills.rig
    error = written.transform("thermal", "depth") @ true.transform("depth", "thermal")
    assert np.degrees(np.linalg.norm(twist_from_pose(error)[3:])) == pytest.approx(0.3, abs=0.001)
    assert written.camera("thermal").fx == pytest.approx(1.01 * true.camera("thermal").fx)


def test_depth_bias_grows_with_z_squared():
    simulation = Simulation(scale=0.125, faults=Faults(depth_bias_per_m=0.01))
    truth, measured = simulation.view("depth", 0).depth_m, simulation.frame("depth", 0) / 1000
    assert np.median(((measured - truth) / truth**2)[measured > 0]) == pytest.approx(0.01, rel=0.05)


def test_the_shutters_of_a_still_open_apart_under_one_name():
    stills = Stills(rate_hz=10, faults=Faults(shutter_gap_s=0.005))
    (heat_s, heat_names), (light_s, light_names) = map(stills.times, ("thermal", "visible"))
    assert (heat_names == light_names).all() and 0.004 < np.abs(heat_s - light_s).max() <= 0.005


def test_thermal_noise_is_50_millikelvin():
    simulation = Simulation(scale=0.25)
    error_k = simulation.frame("thermal", 0) * 0.04 - simulation.kelvin(0)
    assert error_k.std() == pytest.approx(0.05, rel=0.1)
    assert abs(error_k.mean()) < 0.005


@every_room
def test_each_band_has_edges_that_the_other_lacks_and_edges_that_they_share(seed):
    simulation = Simulation(seed, scale=0.5)
    view = simulation.view("thermal", 0)
    colour, kelvin = steps(simulation.scene.colour(view)), steps(simulation.scene.kelvin(view))
    assert np.mean(kelvin[colour > 30] < 0.2) > 0.1
    assert np.mean(colour[kelvin > 0.5] < 10) > 0.03
    assert np.mean(colour[kelvin > 0.5] > 30) > 0.2
