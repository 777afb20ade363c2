"""Running a trained network on pictures, cubes and files."""
