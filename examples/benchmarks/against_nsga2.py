"""`solve` with 40 points and 10,000 evaluations against NSGA-II, on pymoo's problems.

Hypervolumes are medians over 5 seeds, as a share of ours, under one normalization for each problem:
the range of all results' non-dominated points, with the reference at 1.1. "Thinned" is the best 40
of everything that NSGA-II evaluated. The last column is the least budget, among those tried, at
which our median reaches NSGA-II's. Name problems to run only those.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
from moocore import filter_dominated
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.optimize import minimize
from pymoo.problems import get_problem

import moframe as mf
from moframe.fronts.thinning import thin
from timing import header, row

TUNED_ON = """bnh tnk osy truss2d welded_beam carside kursawe dtlz2 zdt1 zdt2 zdt3
    zdt4 dtlz1 mw3 wfg4 wfg9"""
OTHERS = "srn zdt6 dtlz4 dtlz7 c2dtlz2 ctp2 ctp7 mw7 wfg2 wfg6"
SEEDS, POINTS, BUDGET = range(5), 40, 10_000
SMALLER_BUDGETS = [500, 1000, 2000, 4000, 7000]


def problem(name: str) -> object:
    return get_problem(name, **{"n_var": 8, "n_obj": 2} if name.startswith("wfg") else {})


def ours(name: str, seed: int, budget: int = BUDGET) -> mf.Array:
    return mf.solve(problem(name), points=POINTS, max_evaluations=budget, seed=seed).F


def nsga2(name: str, seed: int) -> tuple[mf.Array, mf.Array]:
    """Its result, and its whole archive."""
    posed, archive = problem(name), []

    def keep(_: object, out: dict) -> None:
        archive.append(out["F"][(out.get("G", np.zeros((len(out["F"]), 0))) <= 0).all(axis=1)])

    posed.callback = keep
    result = minimize(posed, NSGA2(pop_size=POINTS), ("n_eval", BUDGET), seed=seed)
    nothing = np.empty((0, posed.n_obj))
    return (
        (nothing, nothing) if result.F is None else (result.F, filter_dominated(np.vstack(archive)))
    )


def compare(name: str, pool: ProcessPoolExecutor, budgets: list[int]) -> None:
    jobs = list(zip(*product([name], SEEDS), strict=True))
    mine, (results, archives) = (
        list(pool.map(ours, *jobs)),
        zip(*pool.map(nsga2, *jobs), strict=True),
    )
    pooled = filter_dominated(np.vstack([*mine, *results]))
    least, ranges = pooled.min(axis=0), np.ptp(pooled, axis=0)

    def score(fronts: list[mf.Array]) -> float:
        return np.median([mf.hypervolume((F - least) / ranges, [1.1] * len(least)) for F in fronts])

    inside = [F[((F - least) / ranges < 1.1).all(axis=1)] for F in archives]
    thinned, target = [F[thin(F, POINTS, effort=3000)] for F in inside], score(results)
    scores = (score(list(pool.map(ours, *jobs, [budget] * len(SEEDS)))) for budget in budgets)
    enough = next((b for b, s in zip(budgets, scores, strict=True) if s >= target), None)
    enough = enough or (BUDGET if score(mine) >= target else "not reached")
    row(name, f"{target / score(mine):.2%}", f"{score(thinned) / score(mine):.2%}", enough)


if __name__ == "__main__":
    names = [name for name in sys.argv[1:] if name != "--quick"]
    header("Problem", "NSGA-II", "Thinned", "Evaluations to match NSGA-II")
    with ProcessPoolExecutor() as pool:
        for name in names or f"{TUNED_ON} {OTHERS}".split():
            compare(name, pool, [] if "--quick" in sys.argv else SMALLER_BUDGETS)
