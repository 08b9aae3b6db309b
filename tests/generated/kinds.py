"""The kinds of problem. Each draws a model in plain form, and has a way to pose it to moframe."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from . import posing
from .models import Model, Term


class Kind(NamedTuple):
    share: float
    """Of all cases, in percent."""
    draw: Callable
    """From a random generator to a Model."""
    pose: Callable
    """From a model, its Units and a function that is told of each call, to a moframe problem."""
    tags: set[str]
    """What the twists and the judge may presume of it."""


def one_of(rng, *options):
    return options[rng.integers(len(options))]


def objective_count(rng):
    return one_of(rng, 2, 2, 3)


def bowl(rng, n):
    """Strictly convex. Its least value is often at 0, which is where a solver starts."""
    B = np.eye(n) + 0.3 * rng.uniform(-1, 1, (n, n))
    return [Term("square", B, B @ rng.uniform(-1.5, 1.5, n) * (rng.random() < 0.8))]


def plane(rng, n):
    """Whole coefficients make ties, and faces that are parallel to an objective."""
    slopes = rng.integers(-3, 4, n) if rng.random() < 0.5 else rng.uniform(-2, 2, n)
    return [Term("linear", slopes if slopes.any() else np.ones(n))]


def curved(rng, lower, shapes):
    n, shape = len(lower), one_of(rng, *shapes)
    if shape == "square":
        return bowl(rng, n)
    if shape == "linear":
        return plane(rng, n)
    if shape in ("-log", "-sqrt"):
        return [Term(shape, np.eye(n), lower - 0.25 * (shape == "-log"))]
    if shape == "exp":
        return [Term(shape, rng.uniform(-0.7, 0.7, (n, n))), *bowl(rng, n)]
    return [Term(shape, np.eye(n), rng.uniform(-1, 1, n) * (rng.random() < 0.6))]


def convex_model(rng, objectives, lower, upper, balls=False, whole=None):
    """Adds constraints, all of which some design within the bounds meets."""
    n = len(lower)
    model = Model(lower, upper, np.zeros(n, bool) if whole is None else whole, len(objectives))
    inside = np.clip(model.random_design(rng), -1, 1)
    model.formulas += objectives
    for _ in range(one_of(rng, 0, 1, 1, 2, 3)):
        [term] = plane(rng, n)
        model.formulas.append([Term("linear", term.B, term.B @ inside + rng.uniform(0.1, 1))])
    if balls and rng.random() < 0.3:
        radius = Term("linear", np.zeros(n), rng.uniform(0.5, 2))
        model.formulas.append([Term("square", np.eye(n), inside + 0.2), radius])
    if (~model.whole).sum() > 1 and rng.random() < 0.25:
        normal = rng.uniform(0.5, 1.5, n) * rng.choice([-1, 1], n)
        model.formulas.append([Term("linear", normal, normal @ inside)])
        model.n_equalities = 1
    return model


def box(rng, n):
    return np.full(n, one_of(rng, -2.0, -1.0, 0.0)), np.full(n, one_of(rng, 1.0, 2.0))


def convex_functions(rng):
    n, k = rng.integers(1, 5), objective_count(rng)
    lower, upper = box(rng, n)
    if rng.random() < 0.3:
        objectives = [bowl(rng, n) for _ in range(k)]
        lower, upper = one_of(rng, lower, lower - np.inf), upper + np.inf
    else:
        shapes = ["square"] * 6 + ["linear", "linear", "exp", "-log", "modulus"]
        objectives = [curved(rng, lower, shapes) for _ in range(k)]
    model = convex_model(rng, objectives, lower, upper, balls=True)
    model.traits = {"gradients": rng.random() < 0.7, "vectors": rng.random() < 0.5}
    return model


def conic(rng):
    n = rng.integers(2, 4)
    lower, upper = box(rng, n)
    shapes = "square", "linear", "exp", "-log", "-sqrt", "modulus", "norm"
    objectives = [curved(rng, lower, shapes) for _ in range(objective_count(rng))]
    return convex_model(rng, objectives, lower, upper, balls=True)


def linear(rng):
    n = rng.integers(2, 6)
    return convex_model(rng, [plane(rng, n) for _ in range(objective_count(rng))], *box(rng, n))


def quadratic(rng):
    n = rng.integers(2, 5)
    singular = [Term("square", rng.integers(-2, 3, (1, n)) + np.eye(1, n) / 2), *plane(rng, n)]
    objectives = [one_of(rng, bowl(rng, n), bowl(rng, n), singular)]
    objectives += [one_of(rng, plane, plane, bowl)(rng, n) for _ in range(objective_count(rng) - 1)]
    rng.shuffle(objectives)
    return convex_model(rng, objectives, *box(rng, n))


def mixed_integer(rng):
    n = rng.integers(2, 5)
    whole = np.arange(n) < min(n - 1, 2)
    objectives = [plane(rng, n) for _ in range(objective_count(rng))]
    return convex_model(rng, objectives, np.zeros(n), np.ones(n), whole=whole)


def integer(rng):
    """Its coefficients are whole, so that the plain form is exact. It may be infeasible."""
    n, k = rng.integers(2, 6), objective_count(rng)
    top = one_of(rng, 1, 2, 3) if n < 5 else 1
    lower = np.full(n, one_of(rng, 0.0, 0.0, -1.0))
    model = Model(lower, lower + top, np.ones(n, bool), k)
    first = rng.integers(1, 10, n)
    slopes = [first, *(rng.integers(-6, 5, n) - first for _ in range(k - 1))]
    model.formulas += [[Term("linear", c)] for c in slopes]
    if rng.random() < 0.1:
        model.formulas[0].append(Term("square", np.eye(n), rng.integers(0, 2, n)))
    inside, count = model.random_design(rng), rng.integers(3)
    for a in rng.integers(-2, 6, (count, n)) + 3 * np.eye(count, n):
        model.formulas.append([Term("linear", a, a @ inside + rng.integers(-1, 5))])
    if rng.random() < 0.15:
        model.formulas.append([Term("linear", np.ones(n), inside.sum())])
        model.n_equalities = 1
    return model


def regression(rng):
    rows, n = rng.integers(3, 9), rng.integers(1, 5)
    A = rng.normal(size=(rows, n)) / 2
    if n > 1 and rng.random() < 0.2:
        A[:, 1] = A[:, 0]
    b = A @ rng.normal(size=n) + rng.normal(size=rows) / 2
    loss, penalty = one_of(rng, "square", "square", "modulus", "softplus"), "modulus"
    if loss != "modulus" and rng.random() < 0.3:
        penalty = "square"
    fit = Term(loss, A, b)
    if loss == "softplus":  # each row comes in both classes, so that the best fit is attained
        A = np.vstack([A, A, A])
        b = np.concatenate([b > 0, np.zeros(rows), np.ones(rows)])
        fit = Term(loss, A * (1 - 2 * b[:, None]))
    lower = np.full(n, one_of(rng, -np.inf, -np.inf, 0.0))
    model = Model(lower, np.full(n, np.inf), np.zeros(n, bool), 2, traits={"data": (A, b)})
    model.formulas += [[fit], [Term(penalty, np.eye(n))]]
    return model


def with_trouble(rng, model, outputs, columns, at_fault):
    """Where `at_fault`, a simulation may give a penalty or NaN in some columns, or fail."""
    trouble = one_of(rng, None, None, None, "penalty", "penalty", "nan", "failure")
    penalty = one_of(rng, 1e6, 1e12, 1e14, 1e30)
    k, every = model.n_obj, np.arange(columns)
    hit = one_of(rng, every < k, every == rng.integers(columns), every == columns - 1)

    def black_box(z):
        if not (trouble and at_fault(z)):
            return outputs(z)
        if trouble == "failure":
            return None
        return np.where(hit, penalty if trouble == "penalty" else np.nan, outputs(z))

    model.black_box = black_box
    model.traits |= {"columns": columns, "trouble": trouble}
    if trouble in ("penalty", "nan"):
        model.traits |= {"in columns": every[hit].tolist(), "penalty": penalty}
    return model


def discrete_simulation(rng):
    """A table of multiples of a power of two, so that ties and limits are exact."""
    sizes = one_of(rng, (12,), (2, 5), (4, 3), (6, 3), (2, 2, 3), (1, 7))
    n, k, limits = len(sizes), objective_count(rng), one_of(rng, 0, 1, 1, 2)
    table = rng.integers(0, 12, (*sizes, k + limits)) / 4
    table[..., 1] = table[..., 1] / 2 - table[..., 0]
    table[..., k:] = (table[..., k:] - 2) / one_of(rng, 1, 1024)
    model = Model(np.zeros(n), np.array(sizes) - 1.0, np.ones(n, bool), k)
    model.traits["choices"] = rng.random(n) < 0.3
    if rng.random() < 0.15:  # as a probability of failure, over fifteen decades
        table[..., 1] = 16.0 ** (-4 * table[..., 0])
        model.traits["decades"] = True
    if limits and rng.random() < 0.15:
        table[..., -1] *= rng.random(sizes) < 0.5
        model.n_equalities = 1
    at_fault = rng.random(sizes) < 0.2
    return with_trouble(
        rng,
        model,
        outputs=lambda z: table[tuple(z.astype(int))],
        columns=k + limits,
        at_fault=lambda z: at_fault[tuple(z.astype(int))],
    )


def searched_simulation(rng):
    """Bowls with ripples. With a whole variable, that may itself be the first objective."""
    n, k, limits = rng.integers(2, 4), objective_count(rng), one_of(rng, 0, 0, 1, 2)
    whole = (np.arange(n) == n - 1) & (rng.random() < 0.5)
    model = Model(np.zeros(n), np.where(whole, one_of(rng, 1.0, 3.0), 1.0), whole, k)
    centres, ripple = rng.random((k + limits, n)), one_of(rng, 0, 0.1)
    counts = whole.any() and rng.random() < 0.4
    model.n_equalities = int(limits > 0 and rng.random() < 0.2)
    model.traits["choices"] = whole & (rng.random() < 0.3)

    def outputs(z):
        u = z / model.upper
        values = ((u - centres) ** 2).sum(axis=1) + ripple * np.sin(9 * centres @ u)
        values[k:] -= 0.5
        if counts:
            values[:2] = z[-1], values[1] - 2 * z[-1]
        if model.n_equalities:
            values[-1] = u[0] + 0.3 * u[1] ** 2 - 0.6
        return values

    return with_trouble(rng, model, outputs, k + limits, at_fault=lambda z: z[0] > 0.8)


KINDS = {
    "convex functions": Kind(20, convex_functions, posing.functions, {"convex", "called"}),
    "discrete simulation": Kind(20, discrete_simulation, posing.simulation, {"searched", "called"}),
    "searched simulation": Kind(10, searched_simulation, posing.simulation, {"searched", "called"}),
    "linear arrays": Kind(9, linear, posing.arrays, {"convex", "algebraic"}),
    "quadratic arrays": Kind(8, quadratic, posing.arrays, {"convex", "algebraic"}),
    "integer arrays": Kind(12, integer, posing.arrays, {"algebraic"}),
    "mixed-integer arrays": Kind(3, mixed_integer, posing.arrays, {"algebraic"}),
    "convex cvxpy": Kind(7, conic, posing.cvxpy, {"convex", "algebraic"}),
    "integer cvxpy": Kind(3, integer, posing.cvxpy, {"algebraic"}),
    "regression": Kind(8, regression, posing.regression, {"convex", "regression"}),
}
