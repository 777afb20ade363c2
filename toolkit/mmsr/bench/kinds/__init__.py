"""The `Benchmark` of each kind of data."""
