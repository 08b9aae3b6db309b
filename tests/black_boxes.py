"""A small simulation, and a strategy whose every design depends on all earlier outcomes."""

from dataclasses import dataclass

import numpy as np

import moframe as mf

MATERIALS = {"steel": (7.8, 3.0), "alu": (2.7, 1.0), "=oak": (0.7, 0.2)}
VARIABLES = {
    "width": mf.Real(1, 10, log=True),
    "ribs": mf.Integer(0, 6),
    "material": mf.Choice(list(MATERIALS)),
}


def bracket(width, ribs, material):
    density, strength = MATERIALS[material]
    mass, life = density * (width + ribs / 3), strength * width * (1 + ribs) ** 0.5
    return {"mass": mass, "life": life, "stress": 500 / width, "mesh": f"{ribs} ribs"}


def simulation(run=bracket, variables=VARIABLES, **changes):
    posed = {"minimize": ["mass"], "maximize": ["life"], "limits": {"stress": (None, 250)}}
    return mf.Simulation(run, variables, **posed | changes)


def logged(calls, run=bracket):
    return lambda **design: calls.append(design) or run(**design)


@dataclass(frozen=True)
class Chain(mf.Strategy):
    needs_solver = False

    def open_ended(self, plan):
        return True

    def search(self, run):
        problem = run.problem
        while True:
            (X, values), _ = run.history()
            digest = int(np.nansum(np.arange(len(X)) * values[:, 0] * 1e6) % 2**32)
            rng = np.random.default_rng([run.plan.seed, len(X), digest])
            run.evaluate(rng.uniform(problem.lower, problem.upper, (run.plan.batch, problem.n_var)))


def solve(problem, budget=24, **options):
    return mf.solve(problem, strategy=Chain(), max_evaluations=budget, **{"batch": 4} | options)


def assert_same(first, second):
    assert (first.X.tolist(), first.F.tolist()) == (second.X.tolist(), second.F.tolist())
    assert (first.evaluations, first.failures) == (second.evaluations, second.failures)
