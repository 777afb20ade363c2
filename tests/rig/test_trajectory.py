import numpy as np

from mmsr.rig import Trajectory
from mmsr.rig.pose import pose_from_twist

TIMES_S = np.arange(0, 4, 1 / 30)
EPOCH_S = 1_700_000_000


def spiral(times_s):
    """It rises along y at 0.1 m/s and turns about y at 2 rad/s, so more than once around."""
    return pose_from_twist(np.outer(times_s, [0, 0.1, 0, 0, 2, 0]))


def test_poses_between_frames_follow_the_motion_through_a_whole_turn():
    between = TIMES_S[:-1] + 0.013
    trajectory = Trajectory(EPOCH_S + TIMES_S, spiral(TIMES_S))
    np.testing.assert_allclose(trajectory.at(EPOCH_S + between), spiral(between), atol=2e-6)
    np.testing.assert_allclose(trajectory.at(trajectory.times_s), trajectory.poses, atol=1e-9)


def test_two_poses_give_their_midpoint():
    ends = np.array([0, 0.2])
    np.testing.assert_allclose(Trajectory(ends, spiral(ends)).at(0.1), spiral([0.1])[0], atol=1e-9)


def test_velocity_is_in_the_cameras_own_frame():
    elsewhere = pose_from_twist(np.array([1, 2, 3, 0.5, -0.4, 0.9]))
    trajectory = Trajectory(EPOCH_S + TIMES_S, elsewhere @ spiral(TIMES_S))
    np.testing.assert_allclose(trajectory.velocity(EPOCH_S + 1.51), [0, 0.1, 0, 0, 2, 0], atol=2e-3)


def test_tum_lines_hold_time_position_and_quaternion():
    pose = pose_from_twist(np.array([[1, 2, 3, 0, 0, np.pi / 2]]))
    assert Trajectory(np.array([EPOCH_S + 0.25]), pose).tum_lines() == [
        "1700000000.250000 1.000000 2.000000 3.000000 0.000000 0.000000 0.707107 0.707107"
    ]


def test_a_file_with_comments_reads_back(tmp_path):
    trajectory = Trajectory(EPOCH_S + TIMES_S, spiral(TIMES_S))
    (tmp_path / "t.txt").write_text("\n".join(["# time tx ty tz", *trajectory.tum_lines()]))
    read = Trajectory.parse(tmp_path / "t.txt")
    np.testing.assert_allclose(read.times_s - EPOCH_S, TIMES_S, atol=1e-6)
    np.testing.assert_allclose(read.poses, trajectory.poses, atol=5e-6)
