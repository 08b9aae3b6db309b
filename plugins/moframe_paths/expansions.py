"""A loss as Newton's method sees it: its value, slopes and curvatures at a fit."""

import numpy as np

import moframe as mf
from moframe_regression import System

TOLERANCE = 3e-11  # the last duality gap, relative to the null model's loss
SMOOTHING = 1e-10  # the most that the last ε adds to a power's loss, relative to a typical loss


class Smooth:
    """A loss with a curvature. Where that vanishes, as in Huber's tails, the step is damped."""

    is_steady = True
    """Whether curvatures change so slowly that a model may serve several steps."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.tolerance = TOLERANCE * system.null_loss
        self.resolution, self._damping = 0.0, 1e-9
        """`resolution` is the least change in a row's fit that means anything."""

    def begin(self, fit: mf.Array, moved: float) -> None:
        """At a new λ. `moved` is about how far the fit is from that of the last answer."""

    def value(self, fit: mf.Array) -> float:
        return float(self.system.losses(fit))

    def expand(self, fit: mf.Array, value: float | None) -> tuple[float, mf.Array]:
        """The value and θ. The caller may know the value from its last step."""
        return self.value(fit) if value is None else value, self.system.thetas(fit)

    def curvatures(self, fit: mf.Array) -> mf.Array:
        loss, b, weights = self.system.loss, self.system.target, self.system.weights
        d = loss.curvature(fit, b)
        assert d is not None
        if self._damping > 1e-9 or d.min() <= 0:  # a parabola of this curvature has the minimum 0
            values = np.abs(loss.value(fit, b))
            secants = loss.slope(fit, b) ** 2 / (2 * values + 1e-9 * values.mean() + 1e-300)
            d = np.maximum(d, self._damping * secants)
        d = np.maximum(d, 1e-14 * d.max() + 1e-300)
        return np.asarray(d if weights is None else d * weights)

    def stepped(self, t: float, change: mf.Array, decrement: float, size: float) -> None:
        """The fit has moved by t·change. `size` is how long it is if none of its terms cancel."""
        self._damping = max(self._damping / 10, 1e-9) if t == 1 else min(self._damping / t * 10, 1)

    def gap(self, fit: mf.Array, value: float, thetas: mf.Array) -> float:
        """Fenchel's, between the fit and a dual point, which may be a little out of its range."""
        system, excess = self.system, 0.0
        linear = fit if system.offset is None else fit - system.offset
        if (ends := system.theta_range) and ((thetas < ends[0]).any() or (thetas > ends[1]).any()):
            inside = np.minimum(np.maximum(thetas, ends[0]), ends[1])
            thetas, excess = inside, float(np.abs(inside - thetas) @ (1 + np.abs(linear)))
        return float(value + thetas @ linear - system.dual_values(thetas) + excess)


class SmoothedPower(Smooth):
    """Σ|r|^p for 1 < p < 2, whose curvature is infinite at r = 0, as Σ(r² + ε²)^(p/2).

    ε falls with the Newton decrement. Near p = 1 plain Newton would overshoot every kink. So
    r/√(r² + ε²) is carried as a variable of its own, which damps the step until a row has settled
    on its side, as in primal-dual Newton methods for total variation.
    """

    is_steady = False

    def __init__(self, system: System, p: float) -> None:
        super().__init__(system)
        self._p, b, m = p, system.target, len(system.target)
        # A few gross outliers can make up the whole null loss, and the fit must still be accurate.
        typical = float(np.median(np.abs(b[b != 0]))) ** p if b.any() else 1.0
        mean = system.null_loss / m
        self._row_loss = max(min(typical, mean), 1e-6 * mean) or typical
        self.resolution = (SMOOTHING * self._row_loss) ** (1 / p)

    def begin(self, fit: mf.Array, moved: float) -> None:
        r = self.system.target - fit
        self._epsilon = max(0.01 * moved or 0.1 * self._row_loss ** (1 / self._p), self.resolution)
        self._signs = r / np.hypot(r, self._epsilon) * (moved > 0)
        self._settled = 0
        self.tolerance = 1e-11 * len(r) * self._row_loss

    def value(self, fit: mf.Array) -> float:
        r = self.system.target - fit
        return float(((r * r + self._epsilon**2) ** (self._p / 2)).sum())

    def expand(self, fit: mf.Array, value: float | None) -> tuple[float, mf.Array]:
        r = self.system.target - fit
        squares = r * r + self._epsilon**2
        powers = squares ** (self._p / 2)
        self._sizes = np.sqrt(squares)
        self._secants, self._cosines = self._p * powers / squares, r / self._sizes
        self._agreement = self._signs * self._cosines
        return float(powers.sum()), self._secants * r

    def curvatures(self, fit: mf.Array) -> mf.Array:
        self._d = self._secants * np.maximum(1 - (2 - self._p) * self._agreement, 1e-4)
        return self._d

    def stepped(self, t: float, change: mf.Array, decrement: float, size: float) -> None:
        m = len(change)
        signs = self._cosines - (1 - self._agreement) * change / self._sizes
        self._signs = np.minimum(np.maximum(signs, -1), 1)
        rounding = 4 * mf.EPSILON * size / m**0.5  # of a residual
        self._floor = max(self.resolution, rounding)
        self.tolerance = 1e-11 * m * self._row_loss + rounding**2 * float(self._d.sum())
        done = decrement <= self.tolerance and self._epsilon <= 2 * self._floor
        self._settled = self._settled + 1 if done else 0
        self._epsilon = max(min(self._epsilon, (decrement / m) ** (1 / self._p)), self._floor)

    def gap(self, fit: mf.Array, value: float, thetas: mf.Array) -> float:
        """That of the true loss, less the smoothing. It sees a row that is stuck at its kink."""
        if self._settled in (0, 10):
            return 0.0 if self._settled else np.inf
        gap = super().gap(fit, float(self.system.losses(fit)), thetas)
        return float(gap - len(fit) * (2 * self._floor) ** self._p)
