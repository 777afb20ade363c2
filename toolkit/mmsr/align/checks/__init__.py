"""Which pairs are right, judged by their edges, and the likely cause when they are not."""
