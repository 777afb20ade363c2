import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmsr.rig.pose import adjoint, invert, pose_from_twist, transform, twist_from_pose, view_change

twists = st.lists(st.floats(-1.5, 1.5), min_size=6, max_size=6).map(np.array)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=30)


def test_a_pose_turns_and_then_moves():
    pose = pose_from_twist(np.array([1, 2, 3, 0, 0, np.pi / 2]))
    np.testing.assert_allclose(transform(pose, np.array([[1.0, 0, 0]])), [[1, 3, 3]])


@seeded
@given(twists)
def test_a_twist_survives_the_round_trip_alone_and_in_a_stack(twist):
    pose = pose_from_twist(twist)
    np.testing.assert_allclose(twist_from_pose(pose), twist, atol=1e-9)
    np.testing.assert_allclose(pose_from_twist(np.stack([twist] * 2)), [pose] * 2, atol=1e-9)


@seeded
@given(twists, twists)
def test_transforms_chain_and_invert(first, second):
    a_from_b, b_from_c = pose_from_twist(first), pose_from_twist(second)
    in_c = np.random.default_rng(0).normal(size=(4, 5, 3))
    in_a = transform(a_from_b, transform(b_from_c, in_c))
    np.testing.assert_allclose(transform(invert(a_from_b @ b_from_c), in_a), in_c, atol=1e-9)


@seeded
@given(twists, twists)
def test_the_adjoint_carries_a_small_motion_to_another_frame(mount, motion):
    a_from_b = pose_from_twist(mount)
    in_a = a_from_b @ pose_from_twist(motion * 1e-6) @ invert(a_from_b)
    np.testing.assert_allclose(adjoint(a_from_b) @ motion, twist_from_pose(in_a) * 1e6, atol=1e-4)


def test_a_view_changes_by_its_turn_and_its_parallax():
    pose = pose_from_twist(np.array([0.3, 0.4, 0, 0, 0.1, 0]))
    assert view_change(pose, distance_m=2) == pytest.approx(0.1 + 0.25)
