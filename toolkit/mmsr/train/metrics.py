"""Measures of how close a picture is to the truth. Masks are true where a pixel counts."""

import math

import cv2
import numpy as np

SSIM_WINDOW = 11
_GAUSSIAN = cv2.getGaussianKernel(SSIM_WINDOW, 1.5, cv2.CV_64F)
_INSIDE = (slice(SSIM_WINDOW // 2, -(SSIM_WINDOW // 2)),) * 2


def rmse(truth: np.ndarray, estimate: np.ndarray, valid: np.ndarray | None = None) -> float:
    """The root of the mean squared error, in the pictures' units."""
    errors = np.subtract(truth, estimate, dtype=np.float64)
    return math.sqrt(np.mean(np.square(errors if valid is None else errors[valid])))


def psnr(
    truth: np.ndarray, estimate: np.ndarray, peak: float, valid: np.ndarray | None = None
) -> float:
    """The peak signal-to-noise ratio in dB; infinite for equal pictures."""
    error = rmse(truth, estimate, valid)
    return 20 * math.log10(peak / error) if error else math.inf


def ssim(
    truth: np.ndarray, estimate: np.ndarray, peak: float, valid: np.ndarray | None = None
) -> float:
    """Wang's structural similarity of H×W pictures, with an 11×11 Gaussian of σ 1.5.

    It is averaged over the windows that lie wholly on valid pixels.
    """
    x, y = truth.astype(np.float64), estimate.astype(np.float64)
    mean_x, mean_y = _local_mean(x), _local_mean(y)
    energy, product = mean_x**2 + mean_y**2, mean_x * mean_y
    variances = _local_mean(x * x + y * y) - energy
    covariance = _local_mean(x * y) - product
    c1, c2 = (0.01 * peak) ** 2, (0.03 * peak) ** 2
    similarity = (2 * product + c1) * (2 * covariance + c2) / ((energy + c1) * (variances + c2))
    return float(np.mean(similarity if valid is None else similarity[whole_windows(valid)]))


def whole_windows(valid: np.ndarray) -> np.ndarray:
    """For each place of SSIM's window inside the mask, whether it covers valid pixels only."""
    window = np.ones((SSIM_WINDOW, SSIM_WINDOW), np.uint8)
    return cv2.erode(valid.astype(np.uint8), window)[_INSIDE].astype(bool)


def _local_mean(picture: np.ndarray) -> np.ndarray:
    return cv2.sepFilter2D(picture, cv2.CV_64F, _GAUSSIAN, _GAUSSIAN)[_INSIDE]
