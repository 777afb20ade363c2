"""Each step against a closed form or the simulator's truth."""

from functools import partial

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmsr.align.depth import fill_holes, invert_depth, look_up, reproject, warp_depth
from mmsr.align.frames import reduce_depth
from mmsr.align.rendering.fusion import Surface, fuse
from mmsr.align.rendering.projection import (
    fill_smoothly,
    render,
    thermal_to_visible,
)
from mmsr.align.tracking.registration import register_frame
from mmsr.align.tracking.shift import thermal_shift
from mmsr.align.tracking.timeline import steadied
from mmsr.rig import Camera
from mmsr.rig.pose import invert, pose_from_twist, transform, view_change
from mmsr.simulate.recording import Simulation
from mmsr.simulate.textures import smooth_noise


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(-30, 30), st.integers(-24, 24), st.floats(-500, 500))
def test_eq1_finds_a_shift_whatever_the_level(x, y, level):
    field = 7000 + 50 * smooth_noise(np.random.default_rng(0), (128, 160), 6)
    previous, current = field[32:96, 40:120], field[32 - y : 96 - y, 40 - x : 120 - x] + level
    assert thermal_shift(previous, current).tolist() == [x, y]


def depth_frame(simulation, time_s):
    return reduce_depth(simulation.frame("depth", time_s) / 1000, simulation.rig.camera("depth"))


def test_eq2_recovers_the_motion_between_two_noisy_frames(room):
    truth = invert(room.pose("depth", 0.0)) @ room.pose("depth", 0.1)
    fit = register_frame(depth_frame(room, 0.0), depth_frame(room, 0.1), np.eye(4), None)
    assert fit.holds
    assert view_change(truth, 1.5) > 0.02
    assert view_change(fit.key_from_frame @ invert(truth), 1.5) < 0.002


def test_a_noisy_wall_holds_only_three_directions():
    wall = Simulation(0, scale=0.5, wall=True)
    fit = register_frame(depth_frame(wall, 0.0), depth_frame(wall, 0.03), np.eye(4), None)
    assert np.linalg.matrix_rank(fit.icp.information, rtol=1e-9) == 3


def test_eq3_is_undone_by_projecting_the_visible_depth(room):
    visible, thermal = room.rig.camera("visible"), room.rig.camera("thermal")
    pose = room.rig.transform("visible", "thermal")
    seen = {name: invert_depth(room.view(name, 0.0).depth_m) for name in ("visible", "thermal")}
    there = thermal_to_visible(seen["thermal"], thermal, visible, pose)
    forward = reproject(seen["visible"], visible, thermal, invert(pose))
    back = cv2.remap(cv2.merge(list(forward[:2])), there[0], there[1], cv2.INTER_LINEAR)
    unhidden = np.abs(look_up(seen["visible"], there) - there[2]) < 0.005
    assert unhidden.mean() > 0.8
    assert np.percentile(np.linalg.norm(back - thermal.pixels(), axis=-1)[unhidden], 98) < 0.05


def test_near_and_far_shift_by_80_and_13_pixels_and_the_hidden_strip_is_invalid():
    camera = Camera((640, 64), 800, 800, 319.5, 31.5)
    pose = pose_from_twist(np.array([0.05, 0, 0, 0, 0, 0]))
    inverse = np.full(camera.shape, 1 / 3, np.float32)
    inverse[:, 200:300] = 1 / 0.5
    places = thermal_to_visible(inverse, camera, camera, pose)
    assert places[0, 30, [250, 100]] == pytest.approx([250 + 80, 100 + 40 / 3], abs=1e-3)
    blockers = partial(warp_depth, inverse, camera, target_from_source=pose)
    valid = render(np.zeros((64, 640, 3), np.uint8), camera, camera, pose, inverse, blockers).valid
    assert not valid[30, 300:366].any()
    assert valid[30, 202:298].all() and valid[30, 369:620].all() and valid[30, :198].all()


@pytest.mark.parametrize("model", ["brown", "fisheye"])
def test_a_depth_map_is_reprojected_as_its_points_are(model):
    source = Camera((64, 48), 50, 50, 31.5, 23.5)
    target = Camera((64, 48), 60, 58, 30, 25, (-0.1, 0.02, 0.001, -0.002), model)
    pose = pose_from_twist(np.array([0.05, 0, 0.1, 0, 0.1, 0]))
    depth = np.random.default_rng(0).uniform(1, 3, source.shape)
    points = transform(pose, source.unproject(source.pixels()) * depth[..., None])
    places = reproject(invert_depth(depth), source, target, pose)
    np.testing.assert_allclose(np.dstack(places[:2]), target.project(points), atol=1e-3)
    np.testing.assert_allclose(places[2], 1 / points[..., 2], rtol=1e-5)


def test_holes_are_filled_within_a_surface_but_not_across_an_edge():
    plane = np.tile(np.linspace(0.5, 0.55, 60, dtype=np.float32), (40, 1))
    plane[:, 40:] += 1
    holed = plane.copy()
    holed[10:15, 10:16] = holed[:, 38:42] = 0
    filled = fill_holes(holed, 8)
    np.testing.assert_allclose(filled[:, :38], plane[:, :38], atol=1e-6)
    assert not filled[:, 38:42].any()


def test_a_hidden_strip_is_filled_from_the_background():
    colour, inverse = np.full((64, 64, 3), 40, np.uint8), np.full((64, 64), 0.4, np.float32)
    colour[:, :40], inverse[:, :30] = 220, 1.5
    seen = np.ones((64, 64), bool)
    seen[:, 30:40] = False
    filled = fill_smoothly(colour, seen, inverse)
    assert (filled[seen] == colour[seen]).all()
    assert filled[:, 31:40].max() < 60


def test_the_fused_surface_lies_on_the_true_one(room):
    views = [(depth_frame(room, time_s), room.pose("depth", time_s)) for time_s in (0, 0.2, 0.4)]
    camera = room.rig.camera("thermal")
    fused = Surface(*fuse(views, 0.02)).inverse_depth(camera, room.pose("thermal", 0.2))
    error = (fused - invert_depth(room.view("thermal", 0.2).depth_m))[fused > 0]
    assert (fused > 0).mean() > 0.85
    assert np.median(np.abs(error)) < 0.001


@pytest.mark.parametrize("seed", range(5))
def test_jitter_is_removed_and_gaps_are_kept(seed):
    rng = np.random.default_rng(seed)
    true = (1.7e9 + np.arange(300) / 29.87)[rng.random(300) > 0.1]
    assert np.abs(steadied(true + rng.normal(0, 0.003, len(true))) - true).max() < 0.002
    assert np.abs(steadied(true) - true).max() < 1e-5
