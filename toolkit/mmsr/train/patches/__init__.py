"""Drawing batches of patches from the training images."""
