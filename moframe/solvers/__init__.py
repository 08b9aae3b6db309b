"""The Solver interface, and the groundwork that subgradient methods share."""
