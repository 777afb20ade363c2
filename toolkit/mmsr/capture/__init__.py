"""Recording from cameras. `recorder.py` runs any `Source`; `backends` holds the real ones."""
