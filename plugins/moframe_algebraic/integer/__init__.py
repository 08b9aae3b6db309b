"""Integer programs: exact answers from a branch-and-bound engine, and whole fronts from those."""
