import torch
from torch.nn import functional as F

from mmsr.train.cubes.averaging import through_sensor


def test_the_truth_keeps_the_sensors_blur_and_noise_so_that_it_averages_to_the_input():
    torch.manual_seed(0)
    cubes = torch.rand(100, 3, 4, 4).repeat_interleave(8, 2).repeat_interleave(8, 3)
    low, truth = through_sensor(cubes, 4)
    errors = (F.avg_pool2d(truth, 4) - low).flatten(1).std(1)
    assert (errors < 1e-6).sum() > 40
    assert 0.001 < errors.max() < 0.1 * cubes.std()  # Enlarging and averaging softens the noise.
    untouched = (truth - cubes).flatten(1).abs().amax(1) < 1e-5
    assert 10 < untouched.sum() < 40
