"""Which of a run's non-dominated points belong to its region of interest."""

import numpy as np
from numpy.typing import NDArray

from moframe.checks.feasibility import admissible, violations
from moframe.fronts.dominance import RESOLUTION
from moframe.fronts.indicators import spans
from moframe.runs.run import Run
from moframe.support.inputs import EPSILON, Array
from moframe.support.output import listed, readable


def in_region(run: Run, F: Array) -> NDArray[np.bool_]:
    """A solve at one of its sides may cross that by rounding."""
    if (region := run.plan.region) is None or len(F) == 0:
        return np.ones(len(F), bool)
    continuous = run.problem.objective_steps == 0
    slack = continuous * RESOLUTION * spans(F) + 16 * EPSILON * np.abs(F).max(axis=0)
    return region.holds(F, slack) & ~beaten_from_outside(run, F)


def beaten_from_outside(run: Run, values: Array) -> NDArray[np.bool_]:
    """Which rows are dominated by a design that a search has passed over as below a floor."""
    region, problem, own = run.plan.region, run.problem, run.evaluator.problem
    if not (region and region.has_floors and run.plan.region_is_constraints and len(values)):
        return np.zeros(len(values), bool)
    from moocore import is_nondominated

    X, seen = run.history()[0]
    broken = violations(problem, seen)
    broken[:, own.n_ieq_constr : problem.n_ieq_constr] = 0
    feasible = admissible(problem, X) & np.isfinite(seen).all(axis=1) & ~broken.any(axis=1)
    others = seen[feasible, : problem.n_obj]
    F = np.vstack([values[:, : problem.n_obj], others[(others < region.floors).any(axis=1)]])
    return ~np.asarray(is_nondominated(F, keep_weakly=True))[: len(values)]


def remark_on_empty_region(run: Run, F: Array) -> str:
    problem, F = run.problem, F * run.problem.signs
    extents = (
        f"{name} from {readable(low, 4)} to {readable(high, 4)}"
        for name, low, high in zip(problem.objective_names, F.min(0), F.max(0), strict=True)
    )
    seen = "" if run.plan.region_is_constraints else f"; those beside it have {listed(extents)}"
    return f"No point of the front was found within the region{seen}."
