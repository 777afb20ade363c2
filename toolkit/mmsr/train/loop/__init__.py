"""The training loop, with its optimisers, its hardware and its processes."""
