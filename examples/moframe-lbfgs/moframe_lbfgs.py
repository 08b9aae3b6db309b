"""L-BFGS-B for moframe. A step costs O(n), so it suits thousands of variables."""

from dataclasses import dataclass

from scipy.optimize import Bounds, minimize

import moframe as mf


@dataclass(frozen=True)
class LBFGS(mf.Solver):
    """Limited-memory BFGS, for weighted sums of smooth objectives within bounds."""

    memory: int = 20
    max_iterations: int = 2000

    def __post_init__(self) -> None:
        mf.require_count(self.memory, "memory")
        mf.require_count(self.max_iterations, "max_iterations")

    def refusal(self, subproblem: mf.Subproblem) -> str | None:
        if subproblem.constrained or len(subproblem.W) > 1:
            return "it takes only a weighted sum, with no constraints but bounds"
        return None

    def solve(self, subproblem: mf.Subproblem) -> mf.Solution:
        # SciPy's tolerances are absolute, and in this form every number is near 1.
        form = mf.SmoothForm(subproblem, subproblem.start)
        result = minimize(
            lambda v: (form.values(v)[0], form.slopes(v)[0]),
            form.start,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(form.lower, form.upper),
            options={
                "maxcor": self.memory,
                "maxiter": self.max_iterations,
                "ftol": 1e-14,
                "gtol": 0,
            },
        )
        x = form.point(result.x)
        if result.status == 1:
            return mf.Solution(x, mf.Status.LIMIT, result.nit, message="raise max_iterations")
        if subproblem.problem.convex and form.has_kink(x):
            return mf.Solution(x, mf.Status.LIMIT, result.nit, message="it stopped at a kink")
        return mf.Solution(x, mf.Status.CONVERGED, result.nit)


@mf.hookimpl
def moframe_solvers() -> dict[str, type[mf.Solver]]:
    return {"lbfgs": LBFGS}
