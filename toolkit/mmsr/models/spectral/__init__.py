"""Networks for cubes."""

NORMALISATION = "cube: values over the dataset's full scale"
