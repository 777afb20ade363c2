"""Where each camera was at each frame: Eq. 1 and 2, then a pose graph with the clock offsets."""
