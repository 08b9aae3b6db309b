"""The search's own time on cheap, vectorized functions, beside that of pymoo's NSGA-II."""

import time
import warnings

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.optimize import minimize
from pymoo.problems import get_problem

import moframe as mf
from timing import duration, header, row

PROBLEMS = {
    "zdt3": {}, "dtlz5": {}, "convex_dtlz2": {}, "c3dtlz4": {}, "wfg7": {"n_var": 8, "n_obj": 2},
    "ctp1": {}, "mw7": {}, "kursawe": {}, "welded_beam": {},
}  # fmt: skip
SEEDS = 3


def seconds(problem, seed: int) -> np.ndarray:
    """Of the processor: for NSGA-II's 10,000 evaluations, for ours, and for our 1,000."""
    marks = [time.process_time()]
    with mf.single_threaded():
        minimize(problem, NSGA2(), ("n_eval", 10_000), seed=seed)
        marks.append(time.process_time())
        for budget in (10_000, 1000):
            mf.solve(problem, max_evaluations=budget, seed=seed)
            marks.append(time.process_time())
    return np.diff(marks)


if __name__ == "__main__":
    warnings.simplefilter("ignore", mf.MoframeWarning)
    seconds(get_problem("bnh"), 0)  # for the imports
    header("Problem", "NSGA-II, 10,000", "Ours, 10,000", "Ours, 1,000")
    for name, options in PROBLEMS.items():
        problem = get_problem(name, **options)
        theirs, large, small = np.median([seconds(problem, s) for s in range(SEEDS)], axis=0)
        row(name, duration(theirs), f"{duration(large)} ({large / theirs:.2f}×)", duration(small))
