"""`solve` with 40 points against NSGA-II and SMS-EMOA at 10,000 evaluations, on pymoo's problems.

Hypervolumes are medians over seeds, as a share of ours at 10,000, under one normalization for each
problem: the range of all results' non-dominated points, with the reference at 1.1. Name `classic`
or `hard`, or problems, to run only those.
"""

import sys
from concurrent.futures import Future, ProcessPoolExecutor

import numpy as np
from moocore import filter_dominated
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.moo.sms import SMSEMOA
from pymoo.optimize import minimize
from pymoo.problems import get_problem

import moframe as mf
from timing import header, row

CLASSIC = """bnh tnk osy truss2d welded_beam carside kursawe dtlz2 zdt1 zdt2 zdt3 zdt4 dtlz1 mw3
    wfg4 wfg9 srn zdt6 dtlz4 dtlz7 c2dtlz2 ctp2 ctp7 mw7 wfg2 wfg6"""
FAMILIES = {"mw": 14, "dascmop": 9, "ctp": 8, "wfg": 9}
SETS = {
    "classic": CLASSIC.split(),
    "hard": [f"{family}{i + 1}" for family, count in FAMILIES.items() for i in range(count)],
}
SEEDS, POINTS, BUDGET, SMALL_BUDGET = range(3), 40, 10_000, 1000


def problem(name: str) -> object:
    if name.startswith("dascmop"):
        return get_problem(name, 5)  # a middling difficulty
    return get_problem(name, **{"n_var": 8, "n_obj": 2} if name.startswith("wfg") else {})


def ours(name: str, seed: int, budget: int) -> mf.Array:
    return mf.solve(problem(name), points=POINTS, max_evaluations=budget, seed=seed).F


def theirs(name: str, seed: int, kind: type) -> mf.Array:
    F = minimize(posed := problem(name), kind(pop_size=POINTS), ("n_eval", BUDGET), seed=seed).F
    return np.empty((0, posed.n_obj)) if F is None else F


def report(name: str, jobs: list[list[Future]]) -> None:
    results = [[job.result() for job in runs] for runs in jobs]
    pooled = filter_dominated(np.vstack([F for fronts in results for F in fronts]))
    least, ranges = pooled.min(axis=0), np.ptp(pooled, axis=0)
    mine, *others = (
        np.median([mf.hypervolume((F - least) / ranges, [1.1] * len(least)) for F in fronts])
        for fronts in results
    )
    feasible = " / ".join(str(sum(len(F) > 0 for F in fronts)) for fronts in results[:3])
    cells = [f"{other / mine:.1%}" if mine else "-" for other in others]
    row(name, *cells, *[""] * (3 - len(cells)), feasible)


if __name__ == "__main__":
    names = dict.fromkeys(name for word in sys.argv[1:] or SETS for name in SETS.get(word, [word]))
    header("Problem", "NSGA-II", "SMS-EMOA", "Ours at 1,000", "Seeds with a feasible point")
    with ProcessPoolExecutor() as pool:
        jobs = {}
        for name in names:
            ways = [(ours, BUDGET), (theirs, NSGA2), (theirs, SMSEMOA)]
            ways += [(ours, SMALL_BUDGET)] * (name in SETS["classic"])
            jobs[name] = [
                [pool.submit(way, name, seed, how) for seed in SEEDS] for way, how in ways
            ]
        for name, runs in jobs.items():
            report(name, runs)
