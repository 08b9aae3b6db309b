"""The exact front of a linear objective against a convex quadratic one."""
