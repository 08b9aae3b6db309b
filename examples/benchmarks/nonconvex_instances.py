"""Ten nonconvex problems, each with dense designs along its front that owe nothing to a solver
of nonlinear models.

A problem's formulas take a module of functions, so that NumPy, Pyomo and PySCIPOpt all read them.
"""

from collections.abc import Callable
from itertools import combinations, product
from math import pi
from typing import NamedTuple

import numpy as np
from moocore import filter_dominated
from scipy.optimize import linprog


class Instance(NamedTuple):
    formulas: Callable
    """From x and a module to the objectives, the values that are at most 0, and those of 0."""
    bounds: list
    designs: Callable
    """Rows of x, by a closed form or on a grid. They may be infeasible or dominated."""
    whole: tuple = ()

    def reference(self):
        """The non-dominated objectives of the feasible designs."""
        X = self.designs()
        X = X[((np.transpose(self.bounds)[0] <= X) & (np.transpose(self.bounds)[1] >= X)).all(1)]
        goals, limits, equalities = self.formulas(X.T, np)
        excess = np.max([0 * X[:, 0], *limits, *map(abs, equalities)], axis=0)
        return filter_dominated(np.transpose(goals)[excess <= 1e-9])

    def in_pyomo(self):
        import pyomo.environ as pyo

        model = pyo.ConcreteModel()
        x = model.x = pyo.Var(range(len(self.bounds)), bounds=lambda _, j: self.bounds[j])
        for j in self.whole:
            x[j].domain = pyo.Integers
        goals, limits, equalities = self.formulas(list(x.values()), pyo)
        model.f = pyo.Objective(range(len(goals)), rule=lambda _, i: goals[i])
        rows = [limit <= 0 for limit in limits] + [equality == 0 for equality in equalities]
        model.g = pyo.Constraint(range(len(rows)), rule=lambda _, i: rows[i])
        return model


def grid(*axes):
    """Each axis is a number, or its two ends with a count."""
    points = [np.linspace(*axis) if np.ndim(axis) else [axis] for axis in axes]
    return np.stack(np.meshgrid(*points), axis=-1).reshape(-1, len(axes))


def fonseca(x, m):
    return [1 - m.exp(-sum((v - side / 3**0.5) ** 2 for v in x)) for side in (1, -1)], [], []


def zdt3(x, m):
    g = 1 + 9 * sum(x[1:]) / (len(x) - 1)
    return [x[0], g - m.sqrt(x[0] * g) - x[0] * m.sin(10 * pi * x[0])], [], []


def kursawe(x, m):
    first = sum(-10 * m.exp(-0.2 * m.sqrt(x[i] ** 2 + x[i + 1] ** 2)) for i in (0, 1))
    return [first, sum(abs(v) ** 0.8 + 5 * m.sin(v**3) for v in x)], [], []


def osy(x, m):
    a, b, c, d, e, f = x
    first = -(25 * (a - 2) ** 2 + (b - 2) ** 2 + (c - 1) ** 2 + (d - 4) ** 2 + (e - 1) ** 2)
    limits = [2 - a - b, a + b - 6, b - a - 2, a - 3 * b - 2]
    limits += [(c - 3) ** 2 + d - 4, 4 - (e - 3) ** 2 - f]
    return [first, sum(v**2 for v in x)], limits, []


def osy_designs():
    """Its five pieces (Deb, Multi-Objective Optimization Using Evolutionary Algorithms, 2001)."""
    t, c = np.linspace(0, 1, 2000)[:, None], (1, 5, 2000)
    pieces = [grid(5, 1, c, 0, 5, 0), grid(5, 1, c, 0, 1, 0), grid(0, 2, c, 0, 1, 0)]
    pieces += [t * [3, 1, 0, 0, 0, 0] + [2, 0, 1, 0, 1, 0]]
    return np.vstack([*pieces, t * [1, -1, 0, 0, 0, 0] + [0, 2, 1, 0, 1, 0]])


def pooling(x, m):
    """Haverly's (1978) with a third product: the loss against the sulphur that is sold."""
    sour, sweet, quality, pooled, bought = x[0], x[1], x[2], x[3:6], x[6:9]
    loss, limits = 6 * sour + 16 * sweet + 10 * sum(bought), []
    products = zip(pooled, bought, (9, 15, 17), (2.5, 1.5, 1.2), (100, 200, 60), strict=True)
    for a, b, price, grade, demand in products:
        loss = loss - price * (a + b)
        limits += [quality * a + 2 * b - grade * (a + b), a + b - demand]
    mixing = [sour + sweet - sum(pooled), 3 * sour + sweet - quality * sum(pooled)]
    return [loss, 3 * sour + sweet + 2 * sum(bought)], limits, mixing


def pooling_designs():
    """With the pool's quality held the model is linear, and so are mixes of its answers."""
    designs, shares = [], np.linspace(0, 1, 300)[:, None]
    for quality in np.linspace(1, 3, 41):
        X = np.vstack([np.zeros(9), np.eye(9)])
        X[:, 2] = quality
        (C, _), (A, a), (E, e) = ((np.subtract(v, np.c_[v][:, :1])[:, 1:], np.c_[v][:, 0])
                                  for v in map(np.array, pooling(X.T, np)))  # fmt: skip
        bounds = [(quality, quality) if j == 2 else (0, 400) for j in range(9)]
        corners = [linprog(C[0] + w * C[1], A, -a, E, -e, bounds).x for w in np.arange(0, 3, 0.25)]
        designs += [shares * p + (1 - shares) * q for p, q in combinations(corners, 2)]
    return np.vstack(designs)


_rng = np.random.default_rng(1)
SIZES, COSTS = _rng.uniform(20, 60, 10), _rng.uniform(5, 20, 10)
FUMES, DEMAND = 22 - COSTS + _rng.uniform(0, 6, 10), 170


def plants(x, m):
    """Economies of scale against emissions."""
    cost = sum(c * v**0.6 for c, v in zip(COSTS.tolist(), x, strict=True))
    return [cost, sum(e * v for e, v in zip(FUMES.tolist(), x, strict=True))], [], [sum(x) - DEMAND]


def plant_designs():
    """A concave cost is least at a vertex, where all plants but two are off or full."""
    designs, shares = [], np.linspace(0, 1, 101)
    for i, j in combinations(range(10), 2):
        X = np.array(list(product((0.0, 1.0), repeat=10))) * SIZES
        X = X[(X[:, i] == 0) & (X[:, j] == 0)]
        X = X[(X.sum(axis=1) <= DEMAND) & (X.sum(axis=1) >= DEMAND - SIZES[i] - SIZES[j])]
        rest = DEMAND - X.sum(axis=1, keepdims=True)
        least, most = np.maximum(rest - SIZES[j], 0), np.minimum(rest, SIZES[i])
        X, own = X.repeat(len(shares), axis=0), least + shares * (most - least)
        X[:, i], X[:, j] = own.ravel(), (rest - own).ravel()
        designs.append(X.clip(0, SIZES))
    return np.vstack(designs)


def welded_beam(x, m):
    h, length, t, b = x
    radius = m.sqrt((length**2 + (h + t) ** 2) / 4)
    direct = 6000 / (2**0.5 * h * length)
    inertia = 2**0.5 * h * length * (length**2 / 12 + (h + t) ** 2 / 4)
    torsion = 6000 * (14 + length / 2) * radius / inertia
    shear = m.sqrt(direct**2 + torsion**2 + length * direct * torsion / radius)
    buckling = 64746.022 * (1 - 0.0282346 * t) * t * b**3
    goals = [1.10471 * h**2 * length + 0.04811 * t * b * (14 + length), 2.1952 / (t**3 * b)]
    return goals, [shear / 13600 - 1, 16.8 / (t**2 * b) - 1, h - b, 1 - buckling / 6000], []


def beam_designs():
    """With the shortest weld that bears the shear, by bisection."""
    X = grid((0.125, 1.2, 60), 10, (7, 10, 13), (0.2, 5, 400))
    X[:, 0], low = np.minimum(X[:, 0], X[:, 3]), np.full(len(X), 0.1)
    for _ in range(25):
        middle = (low + X[:, 1]) / 2
        holds = welded_beam((X[:, 0], middle, X[:, 2], X[:, 3]), np)[1][0] <= 0
        X[:, 1], low = np.where(holds, middle, X[:, 1]), np.where(holds, low, middle)
    return X


def vessel(x, m):
    """A pressure vessel's cost against its volume. Plates come in sixteenths of an inch."""
    shell, head, radius, length = x[0] / 16, x[1] / 16, x[2], x[3]
    cost = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    cost = cost + shell**2 * (3.1661 * length + 19.84 * radius)
    volume = pi * radius**2 * length + 4 / 3 * pi * radius**3
    return [cost, -volume], [0.0193 * radius - shell, 0.00954 * radius - head], []


def vessel_designs():
    X = grid(0, 0, (10, 100, 1500), (10, 240, 200))
    X[:, :2] = np.ceil(16 * X[:, 2:3] * [0.0193, 0.00954])
    return X


def dtlz2(x, m):
    radius, up, around = 1 + sum((v - 0.5) ** 2 for v in x[2:]), x[0] * pi / 2, x[1] * pi / 2
    flat = radius * m.cos(up)
    return [flat * m.cos(around), flat * m.sin(around), radius * m.sin(up)], [], []


def viennet(x, m):
    (a, b), square = x, x[0] ** 2 + x[1] ** 2
    second = (3 * a - 2 * b + 4) ** 2 / 8 + (a - b + 1) ** 2 / 27 + 15
    return [square / 2 + m.sin(square), second, 1 / (square + 1) - 1.1 * m.exp(-square)], [], []


INSTANCES = {
    "Fonseca": Instance(fonseca, [(-4, 4)] * 3, lambda: grid((-1, 1, 4000)) / np.sqrt([3] * 3)),
    "ZDT3": Instance(zdt3, [(0, 1)] * 10, lambda: grid((0, 1, 20_000), *[0] * 9)),
    "Kursawe": Instance(kursawe, [(-5, 5)] * 3, lambda: grid(*[(-1.6, 0, 129)] * 3)),
    "OSY": Instance(osy, [(0, 10), (0, 10), (1, 5), (0, 6), (1, 5), (0, 10)], osy_designs),
    "Pooling": Instance(pooling, [(0, 400)] * 2 + [(1, 3)] + [(0, 400)] * 6, pooling_designs),
    "Concave costs": Instance(plants, [(0, size) for size in SIZES.tolist()], plant_designs),
    "Welded beam": Instance(welded_beam, [(0.125, 5), *[(0.1, 10)] * 2, (0.125, 5)], beam_designs),
    "Pressure vessel": Instance(
        vessel, [(1, 40), (1, 40), (10, 100), (10, 240)], vessel_designs, (0, 1)
    ),
    "DTLZ2": Instance(dtlz2, [(0, 1)] * 5, lambda: grid((0, 1, 150), (0, 1, 150), 0.5, 0.5, 0.5)),
    "Viennet": Instance(viennet, [(-3, 3)] * 2, lambda: grid((-3, 3, 1201), (-3, 3, 1201))),
}
