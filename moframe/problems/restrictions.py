"""Which vectors are designs: an absent variable rests at one value, and known constraints hold.

Any other vector stands for a design near it, and that is the one which a run evaluates. So no
solver can have an impossible design tried, and none needs to know of the constraints. The same
vector always gives the same design.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import compress
from typing import Any, TypeAlias
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from moframe.errors import InputError, ModelError
from moframe.problems.base import Problem
from moframe.problems.coding import absent
from moframe.problems.projection import Linearized, move_scales
from moframe.problems.tolerances import ROUNDING
from moframe.support.inputs import Array
from moframe.support.output import listed

Rule: TypeAlias = Callable[[dict[str, Any]], float]

STEP = 1e-7  # of a variable's scale, for differences
MARGIN = 1e-11  # of its continuous terms, by which a design is put inside an inequality
MOST_NEWTON_STEPS = 25
MOST_SETBACKS = 3  # Newton steps that do not even meet the linearized constraints
RESTARTS, FIRST_RESTARTS = 12, 300  # for any design, and for the one that the others fall back on
MOST_REMEMBERED = 10_000
MOST_COUNTED = 30_000  # vectors of a discrete box, each of which takes a call of the constraints


class Restrictions:
    def __init__(
        self,
        problem: Problem,
        unpack: Callable[[Array], dict[str, Any]],
        inequalities: Sequence[Rule],
        equalities: Sequence[Rule],
    ) -> None:
        self._problem, self._unpack = problem, unpack
        self._rest = problem.resting_values
        self.rules = _named(inequalities, "inequalities") | _named(equalities, "equalities")
        self._equal = np.array([name.startswith("equalities") for name in self.rules], bool)
        self._offsets = 1.0 * problem.integers
        """With |x|, the size of each variable's value in units of x."""
        for j, steps in problem.variable_steps.items():
            self._offsets[j] += abs(steps.origin / steps.step)

    def first_design(self, x: Array) -> Array:
        x = self._placed(x)
        if (found := self._repaired(x, FIRST_RESTARTS) if self.rules else x) is None:
            raise InputError(
                f"No design was found that meets {listed(self.rules)}; if there is one, give it "
                "as start."
            )
        return found

    def nearest(self, X: Array) -> Array:
        """Rows that are not finite stay as they are."""
        finite, designs = np.isfinite(X).all(axis=1), X.copy()
        designs[finite] = self._placed(X[finite])
        for i in np.flatnonzero(finite) if self.rules else ():
            key, known = designs[i].tobytes(), self._nearest
            if (found := known.get(key)) is None:
                if len(known) > MOST_REMEMBERED:
                    known.clear()
                found = self._repaired(designs[i].copy(), RESTARTS)
                found = self._problem.start if found is None else found
                known[key] = known[found.tobytes()] = found
            designs[i] = found
        return designs

    def roughly_nearest(self, X: Array, centre: Array) -> tuple[Array, NDArray[np.bool_]]:
        X, centre = self._placed(X), self._placed(centre)
        if not self.rules:
            return X, np.ones(len(X), bool)
        scales = self._scales(X)
        excess = np.nan_to_num([self._excess(x) for x in X], nan=0, posinf=0, neginf=0)
        linear = self._linearized(X, excess, self._slopes(centre, self._excess(centre)))
        Y = self._placed(linear.projected(self._problem, scales))
        return Y, linear.met(Y, scales)

    def allows(self, X: Array) -> NDArray[np.bool_]:
        """For designs within the bounds."""
        resting = ((self._rest == X) | ~absent(self._problem.variable_conditions, X)).all(axis=1)
        if not self.rules:
            return np.asarray(resting)
        return np.array([r and not self.broken(x) for r, x in zip(resting, X, strict=True)], bool)

    def broken(self, x: Array) -> list[str]:
        """The names of the constraints that x breaks by more than the rounding of their terms."""
        signed = self._excess(x)
        excess = np.where(self._equal, np.abs(signed), signed)
        doubtful = (excess > 0) & (excess <= self._most_rounding)
        tolerances = ROUNDING * self._terms(x, signed) * doubtful if doubtful.any() else 0
        return list(compress(self.rules, ~(excess <= tolerances)))  # NaN breaks one too

    def count(self, vectors: float) -> float:
        """Of the designs among so many vectors. If they are many, that is only an upper bound."""
        return vectors if vectors > MOST_COUNTED else self._count

    @cached_property
    def _count(self) -> int:
        problem = self._problem
        levels = (problem.upper - problem.lower + 1).astype(int)
        free, X = levels > 1, np.tile(problem.lower, (int(levels.prod()), 1))
        X[:, free] += np.indices(levels[free].tolist()).reshape(free.sum(), len(X)).T
        return int(self.allows(X).sum())

    @cached_property
    def _nearest(self) -> dict[bytes, Array]:
        return {}

    @cached_property
    def _most_rounding(self) -> Array:
        """Beyond this an excess needs no closer look, which would take a call for each variable."""
        rng = np.random.default_rng(0)
        samples = (self._redrawn(self._rest, 1.0, rng) for _ in range(8))
        largest = np.max([self._terms(x, self._excess(x)) for x in samples], axis=0)
        return np.where(largest > 0, 1e-9 * largest, np.inf)

    def _placed(self, X: Array) -> Array:
        problem = self._problem
        inside = np.clip(np.where(problem.integers, X.round(), X), problem.lower, problem.upper)
        return np.where(absent(problem.variable_conditions, inside), self._rest, inside) + 0.0

    def _repaired(self, x: Array, restarts: int) -> Array | None:
        """From x, and then from vectors of which more and more variables are drawn anew."""
        if (found := self._newton(x, may_branch=True)) is not None:
            return found
        rng = np.random.default_rng(crc32(x.tobytes()))
        for turn in range(1, restarts + 1):
            drawn = self._redrawn(x, 2 * turn / restarts, rng)
            if (found := self._newton(drawn, may_branch=turn % 10 == 0)) is not None:
                for j in np.flatnonzero(found != x):  # those that were drawn in vain go back
                    nearer = self._placed(np.where(np.arange(len(x)) == j, x, found))
                    found = found if self.broken(nearer) else nearer
                return found
        return None

    def _newton(self, x: Array, may_branch: bool) -> Array | None:
        problem, seen, setbacks = self._problem, set[bytes](), 0
        while self.broken(x):
            excess = self._excess(x)
            if x.tobytes() in seen or len(seen) > MOST_NEWTON_STEPS or not (excess < np.inf).all():
                return None
            seen.add(x.tobytes())
            scales = self._scales(x[None])
            slopes = self._slopes(x, excess)
            linear = self._linearized(x[None], np.fmax(excess, -1e300)[None], slopes)
            y = linear.projected(problem, scales)[0]
            if not linear.met(y[None], scales)[0]:
                if (setbacks := setbacks + 1) > MOST_SETBACKS:
                    return None
                branched = linear.branched(problem, scales) if may_branch else None
                y = y if branched is None else branched
            if not np.isfinite(y).all():
                return None
            x = self._placed(np.where(np.abs(y) < STEP * np.abs(x), 0, y))  # it has cancelled
        return x

    def _linearized(self, X: Array, excess: Array, slopes: Array) -> Linearized:
        margins = MARGIN * (np.abs(X) * ~self._problem.integers) @ np.abs(slopes).T
        return Linearized(X, excess + margins * ~self._equal, slopes, self._equal)

    def _scales(self, X: Array) -> Array:
        return move_scales(self._problem, X) * ~absent(self._problem.variable_conditions, X)

    def _redrawn(self, x: Array, chance: float, rng: np.random.Generator) -> Array:
        problem, reach = self._problem, 10 * np.maximum(np.abs(x), 1)
        low = np.where(problem.lower > -np.inf, problem.lower - problem.integers / 2, x - reach)
        high = np.where(problem.upper < np.inf, problem.upper + problem.integers / 2, x + reach)
        drawn, logs = rng.uniform(low, high), sorted(problem.log_scaled)
        drawn[logs] = np.exp(rng.uniform(np.log(low[logs]), np.log(high[logs])))
        return self._placed(np.where(rng.random(len(x)) < chance, drawn, x))

    def _terms(self, x: Array, excess: Array) -> Array:
        """The size of what each constraint adds up at x."""
        return np.asarray(np.abs(self._slopes(x, excess)) @ (np.abs(x) + self._offsets))

    def _slopes(self, x: Array, excess: Array) -> Array:
        """By differences within the bounds, which are exact for whole numbers in a linear rule."""
        problem, scales = self._problem, self._scales(x)
        steps = np.where(problem.integers, 1, STEP * scales)
        steps = np.where(x + steps <= problem.upper, steps, -steps)
        slopes = np.zeros((len(excess), len(x)))
        with np.errstate(all="ignore"):
            for j in np.flatnonzero(scales):
                probe = x.copy()
                probe[j] += steps[j]
                slopes[:, j] = (self._excess(probe) - excess) / (probe[j] - x[j])
        return np.where(np.isfinite(slopes), slopes, 0)

    def _excess(self, x: Array) -> Array:
        design = self._unpack(x)
        return np.array([_value(rule, name, design) for name, rule in self.rules.items()])


def _named(rules: Sequence[Rule] | Rule, kind: str) -> dict[str, Rule]:
    given = [rules] if callable(rules) else rules
    if not (isinstance(given, Sequence) and all(map(callable, given))):
        raise InputError(f"{kind} must be a list of functions of a design, not {rules!r}.")
    return {f"{kind}[{i}]": rule for i, rule in enumerate(given)}


def _value(rule: Rule, name: str, design: dict[str, Any]) -> float:
    """NaN where it is undefined, which breaks it."""
    try:
        value = rule(dict(design))
    except Exception as error:
        if isinstance(error, ArithmeticError) or str(error).startswith("math "):
            return np.nan
        hint = "; it gets only the variables that exist" if isinstance(error, KeyError) else ""
        raise ModelError(f"{name} raises {error!r} for {design}{hint}.") from error
    if isinstance(value, bool | np.bool_):
        raise ModelError(
            f"{name} gives True or False, but must give a number: write d['a'] - 1 for "
            "d['a'] <= 1, or as an equality for d['a'] == 1."
        )
    try:
        return np.nan if isinstance(value, complex) else float(value)
    except (TypeError, ValueError):
        raise ModelError(f"{name} must return one number, not {value!r}.") from None
