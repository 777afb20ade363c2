"""The formats that hyperspectral cubes come in, other than TIFF."""
