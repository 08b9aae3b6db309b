"""From a problem to its front: choose a solver, find the ends, place the points, check them."""
