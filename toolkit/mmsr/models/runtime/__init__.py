"""Running a network on one tile: which network, on which device, and what guards its output."""
