"""The search through `solve`, Optuna and pymoo: each hypervolume over that of all runs together."""

import numpy as np
import optuna
from pymoo.optimize import minimize
from pymoo.problems import get_problem

import moframe as mf
from moframe_optuna import Sampler
from moframe_pymoo import SurrogateSearch
from timing import header, row

PROBLEMS = {
    "srn": {}, "osy": {}, "truss2d": {}, "welded_beam": {}, "carside": {}, "kursawe": {},
    "zdt3": {"n_var": 6}, "dtlz2": {"n_var": 6},
}  # fmt: skip
EVALUATIONS, POINTS, SEEDS = 100, 50, range(15)


def by_solve(problem, seed: int):
    return mf.solve(problem, points=POINTS, max_evaluations=EVALUATIONS, seed=seed).F


def by_optuna(problem, seed: int):
    def objective(trial):
        bounds = enumerate(zip(problem.xl, problem.xu, strict=True))
        x = np.array([trial.suggest_float(f"x{j}", *sides) for j, sides in bounds])
        F, G = problem.evaluate(x, return_values_of=["F", "G"])
        for j, excess in enumerate(G.tolist()):
            trial.set_constraint(f"g{j}", excess)
        return F.tolist()

    study = optuna.create_study(directions=["minimize"] * problem.n_obj, sampler=Sampler(seed))
    study.optimize(objective, n_trials=EVALUATIONS)
    F = np.array([trial.values for trial in study.best_trials])
    return F[mf.thin(F, POINTS)]


def by_pymoo(problem, seed: int):
    return minimize(problem, SurrogateSearch(POINTS), ("n_eval", EVALUATIONS), seed=seed).F


def main() -> None:
    import moocore

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    header("Problem", "`solve`", "Optuna", "pymoo")
    for name, options in PROBLEMS.items():
        problem = get_problem(name, **options)
        with np.errstate(all="ignore"):
            runs = [[by(problem, s) for s in SEEDS] for by in (by_solve, by_optuna, by_pymoo)]
        best = moocore.filter_dominated(np.vstack([F for fronts in runs for F in fronts]))
        reference = best.max(axis=0) + 0.1 * np.ptp(best, axis=0)
        whole = mf.hypervolume(best, reference)
        shares = (np.median([mf.hypervolume(F, reference) for F in r]) / whole for r in runs)
        row(name, *map("{:.3f}".format, shares))


if __name__ == "__main__":
    main()
