"""How every command writes: atomically, one at a time, and by one rule for what is there."""
