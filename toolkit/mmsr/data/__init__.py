"""HDF5 datasets, file readers, splits and patches."""
