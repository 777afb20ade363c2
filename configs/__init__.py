"""Rig presets and training recipes."""
