"""One file a benchmark table."""
