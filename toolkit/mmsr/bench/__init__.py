"""Tables: train what is missing, score by one protocol, and export."""
