"""Seeded random convex problems, each written twice: as functions, and for cvxpy as a reference."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

import moframe as mf


def _term(kind, rng, n):
    """The value, a subgradient and the cvxpy form of one convex function."""
    M, c = rng.normal(size=(n + 2, n)), 2 * rng.normal(size=n + 2)

    def largest(x):
        r = M @ x - c
        return np.sign(r[np.abs(r).argmax()]) * M[np.abs(r).argmax()]

    return {
        "squares": (
            lambda x: np.sum((M @ x - c) ** 2),
            lambda x: 2 * (M @ x - c) @ M,
            lambda x: cp.sum_squares(M @ x - c),
        ),
        "moduli": (
            lambda x: np.abs(M @ x - c).sum(),
            lambda x: np.sign(M @ x - c) @ M,
            lambda x: cp.norm1(M @ x - c),
        ),
        "largest": (lambda x: np.abs(M @ x - c).max(), largest, lambda x: cp.norm_inf(M @ x - c)),
        "hinge": (
            lambda x: np.maximum(M @ x - c, 0).sum(),
            lambda x: (M @ x - c > 0) @ M,
            lambda x: cp.sum(cp.pos(M @ x - c)),
        ),
    }[kind]


@dataclass
class Case:
    problem: mf.Problem
    objectives: list
    constraints: list
    value_units: np.ndarray

    def minimum(self, weights, caps=(np.inf, np.inf)):
        """The least weights·F under the caps, by Clarabel."""
        weights, caps = np.multiply(weights, self.value_units), np.divide(caps, self.value_units)
        pairs = zip(self.objectives, caps, strict=True)
        capped = [f <= cap for f, cap in pairs if cap < np.inf]
        objective = cp.hstack(self.objectives) @ (weights / weights.max())
        program = cp.Problem(cp.Minimize(objective), self.constraints + capped)
        tight = {"tol_gap_abs": 1e-9, "tol_gap_rel": 1e-9, "tol_feas": 1e-9}
        return program.solve(cp.CLARABEL, **tight) * weights.max()


def random_case(seed):
    """Mixed kinds of objective, constraints, bounds, units and origins."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(1, 6))
    unit = rng.choice([1, 1, 1e-6, 1e-4, 1e4, 1e6], size=n if rng.random() < 0.3 else None)
    value_units = rng.choice([1, 1, 1e-6, 1e6], size=2)
    terms = [_term(k, rng, n) for k in rng.choice(["squares", "moduli", "largest", "hinge"], 2)]
    inside, x = rng.normal(size=n), cp.Variable(n)
    options, constraints = {"inequalities": [], "equalities": []}, []
    origin = unit * rng.normal(size=n) * [0, 0, 0, 1e3][seed % 4]
    if rng.random() < 0.4:
        lower, upper = inside - 2 * rng.random(n), inside + 2 * rng.random(n)
        options |= {"lower": origin + lower * unit, "upper": origin + upper * unit}
        constraints += [x >= lower, x <= upper]
    elif seed % 3 == 0:  # a box far wider than the front, whose middle is the start
        options |= {"lower": origin - 1e3 * unit, "upper": origin + 1e8 * unit}
    if rng.random() < 0.4:
        options["inequalities"].append(lambda y: np.sum(((y - origin) / unit - inside) ** 2) - 2)
        constraints.append(cp.sum_squares(x - inside) <= 2)
    if rng.random() < 0.3:
        side = rng.normal(size=n)
        options["inequalities"].append(lambda y: side @ ((y - origin) / unit - inside) - 0.3)
        constraints.append(side @ (x - inside) <= 0.3)
    if n > 1 and rng.random() < 0.3:
        normal = rng.normal(size=n)
        options["equalities"].append(lambda y: normal @ ((y - origin) / unit - inside))
        constraints.append(normal @ (x - inside) == 0)
    scaled = list(zip(terms, value_units, strict=True))
    problem = mf.FunctionProblem(
        [lambda y, f=f, s=s: s * f((y - origin) / unit) for (f, _, _), s in scaled],
        n_var=n,
        gradients=[
            lambda y, g=g, s=s: s * g((y - origin) / unit) / unit for (_, g, _), s in scaled
        ],
        convex=True,
        **options,
    )
    return Case(problem, [form(x) for _, _, form in terms], constraints, value_units)
