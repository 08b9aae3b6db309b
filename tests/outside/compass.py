import numpy as np

import moframe as mf


class Compass(mf.Solver):
    """Step along each axis, and halve the step when none helps."""

    def solve(self, subproblem):
        x, step = subproblem.start, 1.0
        axes = np.vstack([np.eye(len(x)), -np.eye(len(x))])
        while step > 1e-9:
            best = min([x, *(x + step * axes)], key=subproblem.value)
            x, step = best, step / 2 if best is x else step
        return mf.Solution(x)


@mf.hookimpl
def moframe_solvers():
    return {"compass": Compass}
