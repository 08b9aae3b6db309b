"""A subproblem as a gradient method wants it: smooth, and with every number near 1.

    minimize objective(v)  subject to  inequalities(v) <= 0,  equalities(v) = 0,  and bounds.

v is the step from the start in units of the variables' scales. Where the subproblem is the highest
of several rows, v ends with their common ceiling, which is then the objective.
"""

import numpy as np
from numpy.typing import NDArray

from moframe.problems.differences import smooth_jacobian
from moframe.problems.resolution import known_noise
from moframe.problems.subproblem import Subproblem
from moframe.support.inputs import Array

UNDEFINED = 1e6  # stands in for NaN, so that a line search backs off


class SmoothForm:
    """A subproblem as a scaled, smooth nonlinear program in variables v, for gradient methods."""

    def __init__(
        self, subproblem: Subproblem, start: Array, zoom: float = 1.0, scales: Array | None = None
    ) -> None:
        problem = self.problem = subproblem.problem
        self.origin, self._moving = start, np.flatnonzero(problem.lower < problem.upper)
        scales = problem.variable_scales if scales is None else scales
        self._zoom, self._lengths = zoom, zoom * scales[self._moving]
        self._known: dict[bytes, list[Array]] = {}
        # A search comes back to the same designs, whereas a convex problem's solves do not.
        self._evaluate = problem.evaluate if problem.convex else problem._recall

        limits = np.concatenate([subproblem.caps, np.zeros(problem.n_values - problem.n_obj)])
        limited, rows = np.flatnonzero(np.isfinite(limits)), len(subproblem.W)
        weighted = np.pad(subproblem.W, ((0, 0), (0, problem.n_values - problem.n_obj)))
        mix = np.vstack([weighted, np.eye(problem.n_values)[limited]])
        offset = np.concatenate([subproblem.c, -limits[limited]])

        n = len(self._moving)
        values, slopes = self._raw(np.zeros(n), slopes=True)
        self.defined = bool(np.isfinite(values).all())
        self.n_equalities = problem.n_eq_constr
        if problem.convex and problem.n_ieq_constr > 1:  # two that leave no room are one equality
            last = len(mix) - problem.n_eq_constr
            own = np.arange(last - problem.n_ieq_constr, last)
            pairs = own[_opposite_pairs(mix[own] @ values, mix[own] @ slopes)]
            order = np.r_[np.setdiff1d(np.arange(len(mix)), pairs), pairs[:, 0]]
            mix, offset = mix[order], offset[order]
            self.n_equalities += len(pairs)
        self.misfit = _misfit(values[: problem.n_obj], slopes[: problem.n_obj], subproblem.ranges)
        """By how much a unit step is too long for all objectives' sizes, or too short."""
        sizes = np.linalg.norm(mix @ slopes, axis=1)
        sizes[:rows] = sizes[:rows].max()
        if subproblem.ranges is not None:
            sizes[:rows] = (subproblem.W @ subproblem.ranges).max()
        sizes = np.where(sizes > 0, sizes, np.abs(mix @ values + offset))
        sizes[~(sizes > 0)] = 1
        offset[:rows] -= (mix @ values + offset)[:rows].max()
        self.unit = float(sizes[0])
        """What 1 in the objective is worth in the subproblem's value."""
        self._mix, self._offset = mix / sizes[:, None], offset / sizes
        self._noise = self._mix @ known_noise(problem, values)
        self.noise = float(self._noise[:rows].max())
        """In the objective, if the problem's values are rounded. No smaller gain is real."""

        self._rows, self._ceiling = rows, int(rows > 1)
        self.start = np.zeros(n + self._ceiling)
        self.lower = np.full(len(self.start), -np.inf)
        self.upper = np.full(len(self.start), np.inf)
        self.lower[:n] = (problem.lower - start)[self._moving] / self._lengths
        self.upper[:n] = (problem.upper - start)[self._moving] / self._lengths

    def point(self, v: Array) -> Array:
        """The design x that v stands for."""
        x = self.origin.copy()
        x[self._moving] += v[: len(self._moving)] * self._lengths
        return np.clip(x, self.problem.lower, self.problem.upper)

    def values(self, v: Array) -> Array:
        """The objective, the inequalities, and last the equalities."""
        pieces = self._pieces(v)
        if not self._ceiling:
            return pieces
        pieces[: self._rows] -= v[-1]
        return np.concatenate([v[-1:], pieces])

    def slopes(self, v: Array) -> Array:
        """The gradients of `values`, as rows."""
        slopes = self._mix @ self._raw(v, slopes=True)[1]
        if not self._ceiling:
            return np.asarray(slopes)
        slopes = np.pad(slopes, ((1, 0), (0, 1)))
        slopes[0, -1], slopes[1 : 1 + self._rows, -1] = 1, -1
        return slopes

    def independent_equalities(self) -> list[int]:
        """Their rows in `values`, without those that repeat others at the start."""
        from scipy.linalg import qr

        if not self.n_equalities:
            return []
        slopes = self.slopes(self.start)
        first = len(slopes) - self.n_equalities
        R, order = qr(slopes[first:].T, mode="r", pivoting=True)
        return sorted((first + order[: np.count_nonzero(np.abs(R.diagonal()) > 1e-6)]).tolist())

    def has_kink(self, x: Array) -> bool:
        """Whether a value has a kink near x. A smooth bend shrinks with the step squared."""
        problem, direction = self.problem, np.zeros(len(x))
        direction[self._moving] = self._lengths * np.cos(1 + 2 * np.arange(len(self._moving)))
        bends = []
        for size in (1e-1, 1e-2, 1e-3, 1e-4):
            step = size * direction
            step[(x - np.abs(step) < problem.lower) | (x + np.abs(step) > problem.upper)] = 0
            values = problem.evaluate(x + np.outer([-1, -0.1, 0, 0.1, 1], step)) @ self._mix.T
            long, short = values[:2] + values[:2:-1] - 2 * values[2]
            noise = 1e-14 * np.abs(values[2]) + 1e-6 * np.abs(values[4] - values[0])
            bends.append([long, short, noise + 8 * self._noise])
        long, short, noise = np.array(bends).swapaxes(0, 1)
        # Convexity keeps the short bend between 0 and a tenth of the long one. The rest is noise.
        noise += 10 * np.fmax.reduce(np.maximum(short - long / 10, -short), initial=0)
        return bool((short > np.maximum(long / 30, noise)).any())

    def merit(self, v: Array) -> tuple[float, float]:
        """The worst violation of the subproblem's own constraints at v, and its scaled value."""
        pieces = self._pieces(v)
        constraints = pieces[self._rows :]
        equalities = constraints[len(constraints) - self.n_equalities :]
        violation = max(constraints.max(initial=0), np.abs(equalities).max(initial=0))
        return float(violation), float(pieces[: self._rows].max())

    def _pieces(self, v: Array) -> Array:
        pieces = self._mix @ self._raw(v)[0] + self._offset
        return pieces if np.isfinite(pieces).all() else np.full(len(pieces), UNDEFINED)

    def _raw(self, v: Array, slopes: bool = False) -> list[Array]:
        """The problem's values at v, and their slopes if asked for. Nothing is evaluated twice."""
        x = self.point(v)
        if (key := x.tobytes()) not in self._known:
            self._known = dict(list(self._known.items())[-8:])
            self._known[key] = [self._evaluate(x[None].copy())[0]]
        known = self._known[key]
        if slopes and len(known) == 1:
            known.append(np.nan_to_num(self._slopes(x, known[0]), posinf=0, neginf=0))
        return known

    def _slopes(self, x: Array, values: Array) -> Array:
        problem = self.problem
        if problem.has_subgradients:
            jacobian = problem.jacobian(x.copy())
        elif np.isfinite(values).all():
            jacobian = smooth_jacobian(problem, self._evaluate, x, values, self._zoom)
        else:
            jacobian = np.zeros((len(values), len(x)))
        return np.asarray(jacobian[:, self._moving] * self._lengths)


def _misfit(f: Array, slopes: Array, ranges: Array | None) -> float:
    changes = np.linalg.norm(slopes, axis=1)
    extents = np.abs(f) if ranges is None else ranges
    telling = (changes > 0) & (extents > 0)
    ratios = changes[telling] / extents[telling] if telling.any() else np.ones(1)
    if ranges is None:
        return float(np.maximum(ratios.min(), 1))
    if ratios.min() > 30:  # an objective is flat near its minimum, so that alone says too little
        return float(np.sqrt(ratios.min() * ratios.max()))
    return float(np.clip(1, ratios.min(), ratios.max()))


def _opposite_pairs(values: Array, slopes: Array) -> NDArray[np.intp]:
    """Of constraints whose tangents are each other's negatives, as a floor at its ceiling is."""
    lengths = np.linalg.norm(slopes, axis=1)
    normals, levels = slopes / (lengths[:, None] + 1e-300), values / (lengths + 1e-300)
    opposite = normals @ normals.T < -1 + 1e-12
    opposite &= np.abs(levels[:, None] + levels) <= 1e-10 * np.abs(levels) + 1e-13
    return np.argwhere(np.triu(opposite))
