"""The core's own verdict on every point: whether it is feasible, and what is proved of it."""
