"""Seeded problems whose fronts are known, and changes of units that must not move them."""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linprog
from scipy.spatial import ConvexHull

import moframe as mf

SCALARIZATIONS = ["weighting", "epsilon-constraint", "augmented-epsilon-constraint", "chebyshev"]


@dataclass
class Bowls:
    """Diagonal quadratics. The weights w have the minimizer Σwdc / Σwd, in closed form."""

    seed: int
    n_obj: int = 2
    x_offset: float = 0.0
    x_unit: float = 1.0
    change: object = field(default=lambda value, i: value)
    """Applied to each objective's value."""

    def __post_init__(self):
        rng = np.random.default_rng(self.seed)
        self.n = int(rng.integers(2, 5))
        self.centres = rng.uniform(-1, 1, (self.n_obj, self.n))
        self.centres[:, 0] = np.linspace(-1, 1, self.n_obj)
        self.curvatures = rng.uniform(0.5, 2, (self.n_obj, self.n))
        self.box = rng.uniform(-5, -2), rng.uniform(2, 5)

    def plain(self, X):
        """The objectives in the original units."""
        U = (np.atleast_2d(X) - self.x_offset) / self.x_unit
        return ((U[:, None] - self.centres) ** 2 * self.curvatures).sum(axis=2)

    def problem(self, *, gradients=False, bounded=True, f_unit=(1,) * 9, **options):
        def value(i):
            return lambda x: self.change(f_unit[i] * float(self.plain(x)[0, i]), i)

        def slope(i):
            d, c = f_unit[i] * self.curvatures[i], self.centres[i]
            return lambda x: 2 * d * ((x - self.x_offset) / self.x_unit - c) / self.x_unit

        if bounded:
            lower, upper = self.x_offset + self.x_unit * np.array(self.box)
            options |= {"lower": lower, "upper": upper}
        if gradients:
            options["gradients"] = [slope(i) for i in range(self.n_obj)]
        return mf.FunctionProblem([value(i) for i in range(self.n_obj)], self.n, **options)

    def minimizers(self, weights):
        U = weights @ (self.curvatures * self.centres) / (weights @ self.curvatures)
        return self.x_offset + self.x_unit * U

    def errors(self, front):
        """In ranges: the most by which a point is off the front, and a true point is missed."""
        weights = np.vstack([np.eye(self.n_obj), mf.lattice(self.n_obj, 20_000)])
        truth, F = self.plain(self.minimizers(weights)), self.plain(front.X)
        off = ((F[:, None] - truth) / np.ptp(truth, axis=0)).min(axis=2).max()
        return max(off, 0), mf.epsilon_indicator(F, truth[np.r_[: self.n_obj, : len(truth) : 10]])


def front_of(F, names=("f1", "f2"), variable="x"):
    ones, free = np.ones(len(names)), np.full(len(names), np.inf)
    points = [
        mf.Point(np.array([i]), np.array(f, float), mf.Status.CONVERGED, ones, free, None, 1, 1, "")
        for i, f in enumerate(F)
    ]
    return mf.Front.of(points, names, [variable], solver="test")


def true_error(front, truth):
    """The largest shift that a true point needs before a mix of the front's points matches it."""
    points, targets = (F * front.signs / front.ranges for F in (front.F, truth))
    if points.shape[1] == 2:  # along the diagonal, to the hull's lower side or its two rays
        points = points[np.argsort(points[:, 0])]
        line = np.vstack([points[0] + [0, 1e3], points, points[-1] + [1e3, 0]])
        line = line[np.sort(ConvexHull(line).vertices)]
        return (np.interp(targets @ [1, -1], line @ [1, -1], line[:, 0]) - targets[:, 0]).max()
    rows, total = np.column_stack([points.T, -np.ones(3)]), [[1] * len(points) + [0]]
    costs = [0] * len(points) + [1]
    return max(linprog(costs, rows, target, total, [1]).fun for target in targets)
