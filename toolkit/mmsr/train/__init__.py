"""The one training loop, its recipes, and the tasks that it can learn."""
