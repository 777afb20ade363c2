"""What a colour camera beside a spectral one would record."""

import cv2
import numpy as np

GAMMA, TURN_DEG, ZOOM, CANVAS, QUALITY = 2.2, 1.0, 1.03, 1.2, 95


def as_photo(light: np.ndarray) -> np.ndarray:
    """From H×W×3 linear RGB with white at 1, a uint8 photo that is not aligned with it.

    It has a gamma, is turned and enlarged, lies off the middle of a wider canvas whose rest is its
    mirror image, and has been a JPEG.
    """
    height, width = light.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), TURN_DEG, ZOOM)
    matrix[:, 2] += (CANVAS - 1) * np.array([0.55 * width, 0.45 * height])
    size = round(CANVAS * width), round(CANVAS * height)
    encoded = light.clip(0, 1).astype(np.float32) ** (1 / GAMMA)
    seen = cv2.warpAffine(encoded, matrix, size, None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
    levels = np.rint(255 * seen.clip(0, 1)).astype(np.uint8)[..., ::-1]
    content = cv2.imencode(".jpg", levels, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1]
    return np.asarray(cv2.imdecode(content, cv2.IMREAD_COLOR_RGB))
