"""Thermal pictures with missing values, as tracking and the edge check need them."""

import numpy as np
from scipy.ndimage import distance_transform_edt


def filled(values: np.ndarray) -> np.ndarray:
    """A float32 copy in which NaN and infinity take the nearest value, and so make no edge."""
    picture = values.astype(np.float32)
    missing = ~np.isfinite(picture)
    if missing.all():
        return np.zeros_like(picture)
    if missing.any():
        nearest = distance_transform_edt(missing, return_distances=False, return_indices=True)
        return picture[*nearest]
    return picture
