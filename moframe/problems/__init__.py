"""What is optimized: the Problem interface, and problems made of plain functions."""
