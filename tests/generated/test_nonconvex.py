"""Generated nonlinear Pyomo models, whose claims a dense grid of designs must not refute."""

import warnings
from types import SimpleNamespace

import numpy as np
import pyomo.environ as pyo
import pytest
from moocore import filter_dominated

import moframe as mf

from .kinds import one_of

SHAPES = [
    lambda m, r, s: r * s,
    lambda m, r, s: r / (1.5 + s),
    lambda m, r, s: r**2,
    lambda m, r, s: r**3 - s,
    lambda m, r, s: (1 + r) ** 0.6,
    lambda m, r, s: (2 + r) ** s,
    lambda m, r, s: m.exp(-4 * r**2),
    lambda m, r, s: m.log(1.2 + r),
    lambda m, r, s: m.sin(5 * r) / 2,
    lambda m, r, s: m.cos(3 * r * s),
    lambda m, r, s: abs(r - s),
]
"""Of two numbers between −1 and 1."""
SLACK = 1e-5  # in plain form


def drawn(seed):
    """Its plain form has z between −1 and 1, and the user's has units, offsets and signs."""
    rng = np.random.default_rng(seed)
    k, limits, is_whole = 2 + (rng.random() < 0.2), rng.integers(3), rng.random() < 0.35
    angles = np.r_[2 * np.pi * np.arange(k) / k, np.zeros(limits)] + rng.uniform(0, 1, k + limits)
    parts = [
        [
            (one_of(rng, *SHAPES), rng.normal(0, 0.7), rng.uniform(-0.5, 0.5, 4).tolist())
            for _ in "ab"
        ]
        for _ in angles
    ]

    def columns(m, u, v):
        return [
            float(np.cos(angle)) * u + float(np.sin(angle)) * v - 0.5 * (i >= k)
            + sum(w * shape(m, a * u + b * v, c * u + d * v) for shape, w, (a, b, c, d) in terms)
            for i, (angle, terms) in enumerate(zip(angles, parts, strict=True))
        ]  # fmt: skip

    scales, shifts = 10.0 ** rng.integers(-3, 4, 2), rng.choice([0, 0, 3, -10], 2)
    scales[0] = 2 if is_whole else scales[0]
    units, signs = 10.0 ** rng.integers(-4, 5, k + limits), rng.choice([1, -1], k)
    offsets = rng.choice([0, 0, 5, -100], k)
    model = pyo.ConcreteModel()
    x = model.x = pyo.Var([0, 1], bounds=lambda _, j: tuple(scales[j] * (shifts[j] + np.r_[-1, 1])))
    x[0].domain = pyo.Integers if is_whole else pyo.Reals
    own = columns(pyo, *(x[j] / scales[j] - shifts[j] for j in x))
    model.f = pyo.Objective(
        range(k),
        rule=lambda _, i: signs[i] * units[i] * (own[i] + offsets[i]),
        sense=lambda _, i: pyo.minimize if signs[i] > 0 else pyo.maximize,
    )
    model.g = pyo.Constraint(range(k, k + limits), rule=lambda _, i: units[i] * own[i] <= 0)

    axes = np.linspace(-1, 1, 5 if is_whole else 201), np.linspace(-1, 1, 201)
    values = np.transpose(columns(np, *map(np.ravel, np.meshgrid(*axes))))
    feasible = values[(values[:, k:] <= 0).all(axis=1), :k]
    return SimpleNamespace(
        rng=rng,
        model=model,
        k=k,
        units=units[:k],
        pareto=filter_dominated(feasible) if len(feasible) else feasible,
        values=lambda X: np.transpose(columns(np, *(X / scales - shifts).T)),
        shown=lambda F: signs * units[:k] * (F + offsets),
    )


@pytest.mark.parametrize("seed", range(24))
def test_no_design_refutes_a_nonconvex_fronts_claims(seed, tmp_path):
    case = drawn(seed)
    rng, k, pareto = case.rng, case.k, case.pareto
    tol = 0.03 if k == 2 else 0.2
    options = one_of(rng, {"tol": tol}, {"tol": tol}, {"points": 7}, {"points": 5, "gap": 0.01})
    options |= one_of(rng, {}, {}, {"jobs": 2}, {"journal": tmp_path / "journal.jsonl"})
    if len(pareto) > 20 and rng.random() < 0.3:
        j, is_cap = rng.integers(k), k > 2 or rng.random() < 0.6
        level = np.median(pareto[:, j]) + 1e-3
        sides = case.shown(np.array([[level] * k, [-np.inf if is_cap else np.inf] * k]))[:, j]
        options["within"] = {
            f"f[{j}]": tuple(s if abs(s) < np.inf else None for s in sorted(sides))
        }
        pareto = pareto[pareto[:, j] <= level] if is_cap else pareto[pareto[:, j] >= level + 0.05]
    with warnings.catch_warnings(action="ignore" if len(pareto) == 0 else "error"):
        front = mf.solve(case.model, **options)
    if len(pareto) == 0:
        return

    values = case.values(front.X)
    F = values[:, :k]
    assert (values[:, k:] <= SLACK).all()
    assert case.shown(F) == pytest.approx(front.F, rel=1e-9, abs=1e-9 * case.units.max())
    if len(front) == 1 and front.error_bound is None:
        assert "gap" in options or (F[0] <= pareto + 1e-2).all()
    elif "tol" in options or front.error_bound is not None:
        assert front.error_bound <= options.get("tol", np.inf)
        reach = F - front.error_bound * front.ranges / case.units - SLACK
        assert (reach <= pareto[:, None]).all(axis=2).any(axis=1).all()
    for point, f in zip(front, F, strict=True) if "gap" in options else ():
        assert point.gap <= 0.01 * abs(point.weights @ point.f) + SLACK * point.weights @ case.units
        under = np.isinf(point.caps) | (front.signs * (case.shown(pareto) - point.caps) <= 0)
        gains = (f - pareto[under.all(axis=1)]) @ (point.weights * case.units)
        assert (gains <= point.gap + SLACK * point.weights @ case.units).all()
