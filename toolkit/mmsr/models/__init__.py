"""Networks, and weights files that describe themselves."""
