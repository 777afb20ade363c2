"""A seed fixes a recording, and the recording is a session."""

import numpy as np
import pytest

from mmsr.outputs.fingerprint import files_fingerprint
from mmsr.session import open_session
from mmsr.simulate.recording import STREAMS, Simulation


def short(seed):
    return Simulation(seed, seconds=0.1, scale=0.125)


def test_one_seed_gives_the_same_bytes_and_another_does_not(tmp_path):
    digests = []
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        short(seed).record(tmp_path / name)
        digests.append(files_fingerprint(sorted((tmp_path / name).rglob("*.*"))))
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.parametrize("stream", STREAMS)
def test_a_frame_does_not_depend_on_those_before_it(stream):
    used = short(1)
    used.frame(stream, 0.0)
    np.testing.assert_array_equal(used.frame(stream, 0.05), short(1).frame(stream, 0.05))


def test_a_recording_opens_as_a_session_marked_simulated(tmp_path):
    simulation = short(1)
    simulation.record(tmp_path)
    session = open_session(tmp_path)
    taken, stamped = simulation.times("thermal")
    assert session.rig == simulation.rig
    assert session.rig.simulated
    np.testing.assert_allclose(session.streams["thermal"].times_s, stamped, rtol=0, atol=1e-6)
    np.testing.assert_array_equal(session.thermal(1).values, simulation.frame("thermal", taken[1]))
