"""A problem: minimize F(x) subject to G(x) <= 0, H(x) = 0 and bounds, in pymoo's signs.

Only `evaluate` is required. Everything else is knowledge that a problem may offer, and that
makes more solvers applicable, or makes them faster or their answers provable.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from math import prod
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from moframe.errors import InputError
from moframe.problems.coding import Conditions, Steps
from moframe.problems.differences import subgradients
from moframe.problems.probing import learnt, natural_lengths
from moframe.support.inputs import (
    MOST_OBJECTIVES,
    MOST_VARIABLES,
    Array,
    as_array,
    require_at_most,
    require_count,
)

INTEGRALITY = 1e-6
"""A bound this near a whole number is that number, as 0.3 / 0.1 is 3 to HiGHS and SCIP."""


class Kernel(NamedTuple):
    """`function(data, x, values, jacobian)` fills in the values at x and their subgradients.

    If `function` is compiled by numba, a solver can call it without leaving machine code.
    """

    function: Callable[[Any, Array, Array, Array], None]
    data: Any = None
    counted: bool = False
    """Whether it goes through `evaluate`, which counts its calls towards a budget."""


class ReferenceFront(NamedTuple):
    """What is known of the true front, for scoring studies. Signs are those of `evaluate`."""

    F: Array
    """Points of it. If `hypervolume` is given they may be few, such as its ends."""
    reference_point: Array | None = None
    """At which the hypervolume is to be taken."""
    hypervolume: float | None = None
    """Of the whole front at that point, or the best that is known."""


class Column(NamedTuple):
    """A column of `evaluate` in the user's terms: sign × (output − offset)."""

    output: str
    sign: float
    offset: float = 0.0


class Problem(ABC):
    """The base class of problems: minimize F(x) subject to G(x) <= 0, H(x) = 0 and bounds.

    A subclass calls `__init__` with its sizes, and defines `evaluate`. The other methods are
    optional knowledge that makes solvers faster or their answers provable. Within a run, solvers
    get a view of the problem whose evaluations count towards the budget.
    """

    choice_labels: Mapping[int, tuple[object, ...]] = MappingProxyType({})
    """By a variable's index: its values 0, 1, … stand for these options."""
    choice_orders: Mapping[int, tuple[int, ...]] = MappingProxyType({})
    """For those whose options have an order: its values, from the least option to the greatest."""
    variable_steps: Mapping[int, Steps] = MappingProxyType({})
    """By a variable's index: its values 0, 1, … count these steps."""
    variable_conditions: Conditions = MappingProxyType({})
    """Of the variables that exist only under some values of others."""
    index_names: Mapping[str, Sequence[str]] = MappingProxyType({})
    """By an indexed variable's name, as `soc` for `soc[h2,167]`: the names of its axes, if any."""
    log_scaled: frozenset[int] = frozenset()
    """The indices of positive, bounded variables whose ratios matter, and not their differences."""

    algebraic = False
    """Whether solvers read its formulas. `jobs` are then their threads, and not evaluations."""

    noisy: bool | None = None
    """Whether two calls at one design may differ. None leaves it to the run to find out."""

    costly = False
    """Whether a call outweighs milliseconds of a search's own work, which then takes its time."""

    _elementwise = False
    """Whether `evaluate` only loops over its rows, so that they may as well come one by one."""

    def __init__(
        self,
        *,
        n_var: int,
        n_obj: int = 2,
        n_ieq_constr: int = 0,
        n_eq_constr: int = 0,
        lower: ArrayLike | None = None,
        upper: ArrayLike | None = None,
        start: ArrayLike | None = None,
        convex: bool = False,
        integers: ArrayLike = False,
        maximize: ArrayLike = False,
        objective_names: Sequence[str] | None = None,
        variable_names: Sequence[str] | None = None,
        noisy: bool | None = None,
    ) -> None:
        """`convex` promises that F and G are convex and H is affine.

        `evaluate` gives an objective that is to be maximized negated, and the front turns it back.
        """
        require_count(n_var, "n_var")
        require_count(n_obj, "The number of objectives", least=2)
        require_at_most(n_var, MOST_VARIABLES, "n_var")
        require_at_most(n_obj, MOST_OBJECTIVES, "The number of objectives")
        if noisy is not None:
            if not isinstance(noisy, bool | np.bool_):
                raise InputError(f"noisy must be True, False or None, not {noisy!r}.")
            self.noisy = bool(noisy)
        self.n_var, self.n_obj = n_var, n_obj
        self.n_ieq_constr, self.n_eq_constr = n_ieq_constr, n_eq_constr
        self.integers = _flags(integers, n_var, "integers")
        self.has_integers = integers is not False and bool(self.integers.any())
        self.convex = convex and not self.has_integers
        self.signs: Array = 1.0 - 2.0 * _flags(maximize, n_obj, "maximize")
        self.objective_names = _names(objective_names, n_obj, "objective_names", "f")
        self.variable_names = _names(variable_names, n_var, "variable_names", "x")

        self.lower, self.upper = np.full(n_var, -np.inf), np.full(n_var, np.inf)
        self.start = np.zeros(n_var) if start is None else _per_variable(start, n_var, "start")
        self.bounded = False
        if lower is not None or upper is not None:
            self._bound(-np.inf if lower is None else lower, np.inf if upper is None else upper)
            boxed = np.isfinite(self.lower) & np.isfinite(self.upper) & (start is None)
            self.start[boxed] = self.lower[boxed] / 2 + self.upper[boxed] / 2
            self.start = np.clip(self.start, self.lower, self.upper)
        if self.has_integers:
            self.start[self.integers] = self.start[self.integers].round()

    def _bound(self, lower: ArrayLike, upper: ArrayLike) -> None:
        self.lower = _per_variable(lower, self.n_var, "lower", allow="infinite")
        self.upper = _per_variable(upper, self.n_var, "upper", allow="infinite")
        self.lower[self.integers] = np.ceil(self.lower[self.integers] - INTEGRALITY) + 0.0
        self.upper[self.integers] = np.floor(self.upper[self.integers] + INTEGRALITY)
        empty = (self.lower > self.upper) | (self.lower == np.inf) | (self.upper == -np.inf)
        if empty.any():
            name = self.variable_names[empty.argmax()]
            raise InputError(f"No value of {name} lies between its lower and upper bounds.")
        self.bounded = bool(self.lower.max() > -np.inf or self.upper.min() < np.inf)

    @abstractmethod
    def evaluate(self, X: Array) -> Array:
        """A row for each row of X: the objectives, then the inequalities, then the equalities."""

    def are_designs(self, X: Array) -> NDArray[np.bool_]:
        """Whether each row is within the bounds, whole where it must be, and otherwise allowed."""
        inside = (self.lower <= X) & (self.upper >= X)
        return np.asarray((inside & (~self.integers | (X.round() == X))).all(axis=1))

    def count_designs(self) -> float:
        """Never too few. It is infinite if a variable is continuous."""
        widths = self.upper - self.lower
        return float(prod(np.where(self.integers | (widths == 0), widths + 1, np.inf).tolist()))

    def nearest_designs(self, X: Array) -> Array:
        """What a run evaluates for each row, where not every vector in the box is a design."""
        return X

    def roughly_nearest_designs(self, X: Array, centre: Array) -> tuple[Array, NDArray[np.bool_]]:
        """A quick estimate of that for rows around a centre, and for which it has succeeded."""
        return X, np.ones(len(X), bool)

    @property
    def has_design_constraints(self) -> bool:
        """Whether it has constraints on x alone, which `nearest_designs` meets at no cost."""
        return False

    @property
    def resting_values(self) -> Array:
        """What x holds for each variable while that does not exist."""
        return self.start

    def refresh(self) -> None:  # noqa: B027
        """Called before each run, to read again what the user may have changed in a model."""

    def jacobian(self, x: Array) -> Array:
        """A subgradient at x for each column of `evaluate`, as rows.

        The default takes finite differences, which is costly and assumes a convex problem.
        """
        return np.array(subgradients(self, x, range(self.n_values)))

    @property
    def has_subgradients(self) -> bool:
        """Whether the problem gives exact subgradients, and not finite differences."""
        return type(self).jacobian is not Problem.jacobian

    @property
    def n_values(self) -> int:
        """The number of columns of `evaluate`."""
        return self.n_obj + self.n_ieq_constr + self.n_eq_constr

    @property
    def value_names(self) -> list[str]:
        """A name for each column of `evaluate`."""
        inequalities = (f"inequality {k + 1}" for k in range(self.n_ieq_constr))
        equalities = (f"equality {k + 1}" for k in range(self.n_eq_constr))
        return [*self.objective_names, *inequalities, *equalities]

    @property
    def constraint_columns(self) -> Sequence[Column]:
        """What each constraint limits, for reports."""
        return [Column(name, 1.0) for name in self.value_names[self.n_obj :]]

    def conflict(self) -> list[str]:
        """The names of a few constraints that no design meets together, if that is proved."""
        return []

    def kernel(self) -> Kernel:
        """`evaluate` and `jacobian` in one call; override it to give a compiled one."""

        def fill(_: None, x: Array, values: Array, jacobian: Array) -> None:
            values[:] = self.evaluate(x[None].copy())[0]
            if np.isfinite(values).all():
                jacobian[:] = self.jacobian(x.copy())

        return Kernel(fill, counted=True)

    def end_point(self, objective: int) -> Array | None:
        """The Pareto-optimal x that minimizes one objective, if the problem knows it."""
        return None

    def practical_end(
        self, objective: int, solve: Callable[[Array], Any]
    ) -> tuple[Any, str] | None:
        """Where to end the front if the objective's minimum is not attained, or is out of reach.

        `solve(weights)` gives the Point of a weighted sum. Returns one of those and a sentence for
        the user, or None to have the objective minimized as usual.
        """
        return None

    def reference_front(self) -> ArrayLike | ReferenceFront | None:
        """Points of the true front, against which a study scores its runs. No solver reads it."""
        return None

    def curvature(self, objective: int) -> Array | None:
        """A matrix C such that the objective minus ‖Cx‖² is still convex."""
        return None

    def region(self, subproblem: Any, x: Array) -> Array | None:
        """For a Subproblem and a feasible x, L such that {x + Lu : ‖u‖ <= 1} holds a minimizer."""
        return None

    def box(self) -> tuple[Array, Array]:
        """Bounds that hold the whole front, for solvers that need finite ones."""
        return self.lower, self.upper

    def lower_bounds(
        self, weights: Array, caps: Array, X: Array, F: Array, certificates: Array | None
    ) -> Array | None:
        """For each x that minimizes weights·F under the caps, a row (w, least): w·F >= least.

        w is the weights plus a price on each cap. Certificates come from a solver, so a wrong or
        NaN row must only make its bound looser.
        """
        return None

    @property
    def has_lower_bounds(self) -> bool:
        """Whether the problem proves its own answers, by `lower_bounds`."""
        return type(self).lower_bounds is not Problem.lower_bounds

    @property
    def proves_by_cuts(self) -> bool:
        """Whether the core should make lower bounds from the subgradients, which must be exact."""
        return self.convex and self.has_subgradients and not self.has_lower_bounds

    @property
    def value_sizes(self) -> Array:
        """For each objective, a size beside which a gap of 1e-8 is nothing even where it is 0."""
        return np.zeros(self.n_obj)

    @property
    def digest(self) -> str | None:
        """Of an algebraic model: a text that changes with any of its numbers, for `journal`."""
        return None

    @property
    def objective_steps(self) -> Array:
        """For each objective, a number of which all its differences are multiples, or else 0."""
        return np.zeros(self.n_obj)

    @property
    def objective_grains(self) -> Array:
        """For each objective, the least move that its integer variables are known to make, or 0."""
        return self.objective_steps

    def tolerances(self, x: Array) -> Array | None:
        """By how much each column of `evaluate` may exceed its limit at x.

        The default has the core measure that, at an evaluation for each variable.
        """
        return None

    @learnt
    def start_values(self) -> Array:
        with np.errstate(all="ignore"):  # the start may be on the edge of a function's domain
            return np.asarray(self.evaluate(self.start[None].copy())[0])

    @learnt
    def variable_scales(self) -> Array:
        """The size of a substantial change in each variable; 0 where the bounds fix it."""
        widths: Array = self.upper - self.lower
        if not self.convex and np.isfinite(widths).all():
            return widths
        lengths = natural_lengths(self, np.minimum(widths, np.maximum(1, np.abs(self.start))))
        return lengths if self.convex else np.where(np.isfinite(widths), widths, lengths)

    @learnt
    def _limit_levels(self) -> Array:
        """The limit from which each constraint's column is measured."""
        return np.array([column.offset for column in self.constraint_columns])

    @cached_property
    def _learnt(self) -> dict[object, Any]:
        """What has been found out by evaluating. A run has its own."""
        return {}

    def _first_values(self) -> Array:
        """Of a run's first evaluations, which show each value's usual sizes."""
        return np.empty((0, self.n_values))

    def _probe(self, X: Array) -> Array:
        """`evaluate`, at points that only measure the function, and are no candidates."""
        return self.evaluate(X)

    def _recall(self, X: Array) -> Array:
        """`evaluate`, without paying again for a design that the run has evaluated."""
        return self.evaluate(X.copy())

    def _random(self) -> "np.random.Generator":
        """A run has one generator, from its seed. Outside a run each call starts afresh."""
        return np.random.default_rng([0, 1])


def _per_variable(
    values: ArrayLike, n_var: int, name: str, allow: Literal["finite", "infinite"] = "finite"
) -> Array:
    array = as_array(values, name, allow=allow)
    if array.shape not in ((), (n_var,)):
        raise InputError(f"{name} has shape {array.shape}, but there are {n_var} variables.")
    return np.full(n_var, array)


def _flags(given: ArrayLike, count: int, name: str) -> NDArray[np.bool_]:
    if given is False:
        return np.zeros(count, bool)
    flags = np.asarray(given)
    if flags.dtype != bool or flags.shape not in ((), (count,)):
        raise InputError(f"{name} must be True or False, or a list of {count} of them.")
    return np.full(count, flags)


@lru_cache(maxsize=4)
def _numbered(prefix: str, count: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{i}" for i in range(1, count + 1))


def _names(names: Sequence[str] | None, count: int, name: str, prefix: str) -> tuple[str, ...]:
    if names is None:
        return _numbered(prefix, count)
    if len(names) != count:
        raise InputError(f"{name} has {len(names)} names, but {count} are needed.")
    return tuple(map(str, names))
