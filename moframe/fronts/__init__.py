"""The result: its points, their dominance, its plot and its file."""
