import numpy as np
import pytest

from mmsr.capture.monitor import Tally, hints
from mmsr.capture.source import Description, Frame
from mmsr.capture.stamping import Stamper
from mmsr.simulate.recording import Simulation

PICTURE = np.zeros((8, 8), np.uint16)


def stamps(counters, device_s, arrived_s, **description):
    stamper = Stamper(Description("camera", {}, **description))
    frames = [Frame("depth", PICTURE, *own) for own in zip(device_s, counters, strict=True)]
    return [stamper.stamp(*own) for own in zip(frames, arrived_s, strict=True)]


def test_a_repeated_counter_is_dropped_and_a_gap_is_counted():
    found = stamps([1, 2, 2, 3, 6], [None] * 5, range(5))
    assert [stamp and stamp.missed for stamp in found] == [0, 0, None, 0, 2]


def test_counters_and_clocks_that_wrap():
    true_s = 4294.9 + np.arange(6) / 30
    counters = (65534 + np.array([0, 1, 2, 3, 5, 6])) % 65536
    found = stamps(
        counters, true_s % 4294.967296, true_s + 1e9, clock_wrap_s=4294.967296, counter_wrap=65536
    )
    assert [stamp.missed for stamp in found] == [0, 0, 0, 0, 1, 0]
    assert [stamp.time_s for stamp in found] == pytest.approx(true_s + 1e9, abs=1e-5, rel=0)


@pytest.mark.parametrize("drift", [-1e-4, 1e-4])
def test_times_keep_the_devices_steadiness_and_the_computers_rate(drift):
    true_s = np.arange(9000) / 30
    late_s = np.random.default_rng(0).exponential(0.005, len(true_s))
    found = stamps(range(len(true_s)), 77 + true_s * (1 + drift), 1e9 + true_s + late_s)
    error_s = np.array([stamp.time_s for stamp in found]) - 1e9 - true_s
    assert np.abs(error_s[60:]).max() < 0.002


def test_a_device_clock_that_restarts_does_not_bunch_the_frames():
    found = stamps(range(4), [100, 101, 0, 1], [0, 1, 2, 3])
    assert [stamp.time_s for stamp in found] == pytest.approx([0, 1, 2, 3], abs=1e-3)


@pytest.mark.parametrize(("pace", "expected"), [(0.5, []), (6, ["too fast"])])
def test_the_hint_on_speed(pace, expected):
    simulation, tally = Simulation(2, scale=0.25, pace=pace), Tally(False)
    times_s = np.arange(0, 1, 0.01)
    start_s = times_s[np.abs(np.diff(simulation.pose("depth", times_s)[:, 0, 2])).argmax()]
    for time_s in (start_s, start_s + 1 / 30):
        tally.see(time_s, simulation.frame("visible", time_s))
    assert hints({"visible": tally}) == expected


def test_freezes_are_counted_but_a_slow_cameras_repeats_are_not():
    thermal, depth = Tally(True), Tally(False)
    for index, value in enumerate([1, 1, 1, 2, 2, 2, *[3] * 15, 4, *[5] * 15]):
        thermal.see(index / 27, PICTURE + value)
        depth.see(index / 27, PICTURE)
    assert thermal.freezes == 2
    assert hints({"thermal": thermal, "depth": depth}) == ["too little depth", "thermal frozen"]
