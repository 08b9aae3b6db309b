"""The default search on COCO's bbob-biobj (Brockhoff et al., 2022), beside its peers.

A score is the hypervolume of 40 points, with the objectives scaled to the ideal and the nadir and
the reference at the nadir, as a median over seeds. A peer is scored by the best 40 of all that it
has evaluated. Name `tuned`, `kept` or `batch` to run only that part.
"""

import re
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import cocoex
import moocore
import numpy as np
import optuna
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.moo.sms import SMSEMOA
from pymoo.optimize import minimize

import moframe as mf
from timing import header, row

# COCO's best known hypervolume for instance 1 of each function, in 5 and in 10 variables.
BEST_KNOWN = {
    1: (0.833333, 0.833333),
    2: (0.953384, 0.97819),
    10: (0.867914, 0.879668),
    11: (0.812587, 0.836593),
    20: (0.967871, 0.999903),
    28: (0.995558, 0.994072),
    36: (0.885952, 0.781263),
    41: (0.97561, 0.976595),
    46: (0.947155, 0.919954),
    50: (0.971221, 0.937806),
    55: (0.966516, 0.911776),
}
KEPT_BACK = [5, 14, 24, 33, 39, 44, 48, 52]  # functions that played no part in tuning
BUDGETS, SEEDS, POINTS, LEVEL = [100, 300, 1000, 10_000], range(3), 40, 0.005
MOST_FOR_TPE = 300  # evaluations; each takes longer than the last


class Coco(mf.Problem):
    def __init__(self, function: int, n: int) -> None:
        super().__init__(n_var=n, lower=-5, upper=5)
        self.suite = cocoex.Suite("bbob-biobj", "instances: 1", "")
        self.source = self.suite.get_problem_by_function_dimension_instance(function, n, 1)
        parts = re.findall(r"bbob_f0*(\d+)_i0*(\d+)", self.source.name)
        ideal = [cocoex.BareProblem("bbob", int(f), n, int(i)).best_value() for f, i in parts]
        self.ideal, self.seen = np.array(ideal), []
        self.ranges = self.source.largest_fvalues_of_interest - self.ideal

    def evaluate(self, X: mf.Array) -> mf.Array:
        self.seen += (values := [self.source(x) for x in X])
        return np.array(values)

    def score(self, F: mf.Array) -> float:
        F = moocore.filter_dominated((np.array(F) - self.ideal) / self.ranges)
        F = F[(F < 1).all(axis=1)]
        return mf.hypervolume(F[mf.thin(F, POINTS)], [1, 1])


def ours(function: int, n: int, seed: int, budget: int, batch: int = 1) -> float:
    problem = Coco(function, n)
    front = mf.solve(problem, points=POINTS, max_evaluations=budget, seed=seed, batch=batch)
    return problem.score(front.F)


def peers(function: int, n: int, seed: int) -> list[list[float]]:
    """A row for each peer. None of them plans by its budget, so one run serves all budgets."""
    runs = []
    for algorithm in (NSGA2(pop_size=POINTS), SMSEMOA(pop_size=POINTS)):
        runs.append(problem := Coco(function, n))
        minimize(mf.to_pymoo(problem), algorithm, ("n_eval", BUDGETS[-1]), seed=seed)
    runs.append(problem := Coco(function, n))
    optuna.logging.disable_default_handler()
    study = optuna.create_study(
        directions=["minimize"] * 2, sampler=optuna.samplers.TPESampler(seed=seed)
    )
    for _ in range(MOST_FOR_TPE):
        trial = study.ask()
        x = [trial.suggest_float(f"x{j}", -5, 5) for j in range(n)]
        study.tell(trial, problem.evaluate(np.array([x]))[0].tolist())
    return [[run.score(run.seen[:budget]) for budget in BUDGETS] for run in runs]


def compare(pool: ProcessPoolExecutor, cases: dict[tuple[int, int], float]) -> None:
    """Each case comes with what its scores are divided by."""
    header("Problem", *(f"{budget:,}" for budget in BUDGETS))
    jobs = {
        case: (
            [[pool.submit(ours, *case, seed, budget) for budget in BUDGETS] for seed in SEEDS],
            [pool.submit(peers, *case, seed) for seed in SEEDS],
        )
        for case in cases
    }
    table = []
    for (function, n), (mine, theirs) in jobs.items():
        own = np.median([[job.result() for job in runs] for runs in mine], axis=0)
        best = np.median([job.result() for job in theirs], axis=0).max(axis=0)
        table.append(np.column_stack([own, best]) / cases[function, n])
        row(f"f{function}, {n} variables", *(f"{a:.3f} / {b:.3f}" for a, b in table[-1]))
    row("Median", *(f"{a:.3f} / {b:.3f}" for a, b in np.median(table, axis=0)))
    level = (np.diff(table)[..., 0] <= LEVEL).sum(axis=0)
    row("Level or ahead", *(f"{count} of {len(table)}" for count in level))


if __name__ == "__main__":
    parts = sys.argv[1:] or ["tuned", "kept", "batch"]
    tuned = {(f, n): best[i] for i, n in enumerate((5, 10)) for f, best in BEST_KNOWN.items()}
    with ProcessPoolExecutor() as pool:
        if "tuned" in parts:
            compare(pool, tuned)
        if "kept" in parts:
            compare(pool, {(f, 5 + 5 * (i % 2)): 1.0 for i, f in enumerate(KEPT_BACK)})
        if "batch" in parts:
            header("Batch", "Median at 300 evaluations")
            for batch in (1, 8):
                jobs = [
                    pool.submit(ours, *case, s, 300, batch) for case, s in product(tuned, SEEDS)
                ]
                scores = np.median(
                    np.reshape([job.result() for job in jobs], (len(tuned), -1)), axis=1
                )
                row(batch, f"{np.median(scores / list(tuned.values())):.3f}")
