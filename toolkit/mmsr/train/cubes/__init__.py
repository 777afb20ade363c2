"""Cubes as the training loop and the benchmarks see them."""
