"""Nonlinear models: their terms, local and global solves, and the enclosure of their fronts."""
