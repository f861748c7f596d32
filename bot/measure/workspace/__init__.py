"""A copy of each side, and the proof that each runs its own code."""
