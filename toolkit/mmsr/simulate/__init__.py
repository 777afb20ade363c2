"""A rig, scenes and recordings with known answers."""
