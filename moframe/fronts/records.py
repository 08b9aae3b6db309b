"""What a front has beside its points: their labels, its guarantee, and the facts of its run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import NoneType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from moframe.evaluation.budget import Ending
from moframe.fronts.point import MOST_CONSTRAINTS
from moframe.fronts.sandwich import facets
from moframe.fronts.storage import Parts, require
from moframe.problems.base import Problem
from moframe.problems.coding import Conditions, Steps, absent
from moframe.problems.region import Interval
from moframe.support.inputs import Array
from moframe.support.labels import Options


@dataclass(frozen=True, eq=False)
class Labels:
    """What the columns of the points mean."""

    objective_names: tuple[str, ...]
    variable_names: tuple[str, ...]
    signs: Array
    """−1 for an objective that is maximized."""
    choices: Mapping[int, Options] = field(default_factory=dict)
    """By a variable's index: what its values 0, 1, … stand for."""
    steps: Mapping[int, Steps] = field(default_factory=dict)
    """By a variable's index: the steps that its values count."""
    conditions: Conditions = field(default_factory=dict)
    """Of the variables that exist only under some values of others."""
    bounds: Array | None = None
    """The variables' lower and upper bounds as two rows, if any is finite."""
    whole: NDArray[np.bool_] | None = None
    """Which variables are integers, if any is."""
    output_names: tuple[str, ...] = ()
    """Of the quantities that the constraints limit, and of any that were added later."""
    sides: Array = field(default_factory=lambda: np.empty((2, 0)))
    """Their floors and ceilings, as two rows."""
    index_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By an indexed variable's name: those of its axes."""

    @classmethod
    def of(cls, problem: Problem) -> Self:
        """Two constraints on one quantity make one output."""
        sides: dict[str, list[float]] = {}
        if 0 < problem.n_values - problem.n_obj <= MOST_CONSTRAINTS:
            for i, (name, sign, limit) in enumerate(problem.constraint_columns):
                pair = sides.setdefault(name, [-np.inf, np.inf])
                if i >= problem.n_ieq_constr:
                    pair[:] = limit, limit
                else:
                    pair[int(sign > 0)] = limit
        return cls(
            objective_names=problem.objective_names,
            variable_names=problem.variable_names,
            signs=problem.signs,
            choices={j: Options(options) for j, options in problem.choice_labels.items()},
            steps=dict(problem.variable_steps),
            conditions=dict(problem.variable_conditions),
            bounds=np.array([problem.lower, problem.upper]) if problem.bounded else None,
            whole=problem.integers if problem.has_integers else None,
            output_names=tuple(sides),
            sides=np.array(list(sides.values()), float).reshape(-1, 2).T,
            index_names=dict(problem.index_names),
        )

    def outputs(self, problem: Problem, constraints: Array) -> Array:
        """The values of `output_names`, from the last columns of the problem's `evaluate`."""
        places = {name: j for j, name in enumerate(self.output_names)}
        values = np.empty((len(constraints), len(places)))
        for i, (name, sign, limit) in enumerate(problem.constraint_columns if places else ()):
            values[:, places[name]] = _restored(limit + sign * constraints[:, i], limit)
        return values

    def numbers(self, X: Array) -> Array:
        """X with the value for each count of steps, and NaN where a variable does not exist."""
        if not (self.steps or self.conditions):
            return X
        numbers = X.copy()
        for j, steps in self.steps.items():
            numbers[:, j] = [steps.value(count) for count in X[:, j].tolist()]
        return np.where(absent(self.conditions, X), np.nan, numbers)

    def is_integer(self, j: int) -> bool:
        """Whether the user's values of a variable are."""
        whole = self.whole is not None and bool(self.whole[j])
        return whole and (j not in self.steps or isinstance(self.steps[j].step, int))

    @property
    def tabled(self) -> list[int]:
        """The outputs that a table shows: all but the objectives, which it has anyway."""
        return [j for j, name in enumerate(self.output_names) if name not in self.objective_names]

    @property
    def error_names(self) -> list[str]:
        """Of the objectives' standard errors in a table."""
        return [f"{name} standard error" for name in self.objective_names]

    def stored(self) -> dict[str, Any]:
        return {
            "objective_names": self.objective_names,
            "variable_names": self.variable_names,
            "signs": self.signs,
            "choice_labels": {j: options.shown for j, options in self.choices.items()} or None,
            "variable_steps": dict(self.steps) or None,
            "variable_conditions": dict(self.conditions) or None,
            "limit_bounds": self.bounds,
            "limit_whole": self.whole,
            "limit_names": self.output_names or None,
            "limit_sides": self.sides if self.output_names else None,
            "index_names": dict(self.index_names) or None,
        }

    @classmethod
    def restored(cls, parts: Parts) -> Self:
        objectives, variables = parts.texts("objective_names"), parts.texts("variable_names")
        outputs, n = parts.texts("limit_names", ()), len(variables)
        choices = {int(j): shown for j, shown in parts.value("choice_labels", dict, {}).items()}
        steps = {int(j): Steps(*s) for j, s in parts.value("variable_steps", dict, {}).items()}
        conditions = {
            int(j): {int(i): tuple(map(float, values)) for i, values in needs.items()}
            for j, needs in parts.value("variable_conditions", dict, {}).items()
        }
        labels = cls(
            objective_names=objectives,
            variable_names=variables,
            signs=parts.array("signs", (len(objectives),)),
            choices={j: Options(shown) for j, shown in choices.items()},
            steps=steps,
            conditions=conditions,
            bounds=parts.array("limit_bounds", (2, n), default=None),
            whole=parts.array("limit_whole", (n,), "b", default=None),
            output_names=outputs,
            sides=parts.array("limit_sides", (2, len(outputs))) if outputs else np.empty((2, 0)),
            index_names=parts.value("index_names", dict, {}),
        )
        require(all(type(axes) is list for axes in labels.index_names.values()))
        require(len(objectives) > 0 and (np.abs(labels.signs) == 1).all())
        require(all(type(shown) is list and 0 <= j < n for j, shown in choices.items()))
        require(all(0 <= j < n and np.isfinite([*s]).all() for j, s in steps.items()))
        require(all(0 <= i < n for j, needs in conditions.items() for i in (j, *needs)))
        return labels


def _restored(values: Array, limit: float) -> Array:
    """Without the digits that were lost beside the limit: 250 + (0.1 − 250) is not 0.1."""
    if not 1e-100 < abs(limit) < 1e100:
        return values
    decimals = 14 - int(np.floor(np.log10(abs(limit))))
    rounded = values.clip(-1e100, 1e100).round(decimals)
    return np.where(np.abs(values) < abs(limit), rounded, values)


@dataclass(frozen=True, eq=False)
class Guarantee:
    """What is proved of a front. The default claims nothing."""

    complete: bool = False
    ranges: Array | None = None
    """Of the objectives between the end points, where those were solved for."""
    planes: Array | None = None
    """Rows (w, least), each a proof that w·F >= least on the feasible set, with F minimized."""
    enclosure_width: float | None = None
    """The error bound of a nonconvex front, where global solves prove one."""
    weights_are_normals: bool = False
    """Whether the points minimize weighted sums on a convex problem."""
    within: Mapping[str, Interval] = field(default_factory=dict)
    """The region to which the claims refer."""
    standard_errors: Array | None = None
    """Under noise: those of the estimated objectives, with a row for each attempt."""
    confidence: float | None = None
    """Under noise: with which each point keeps each limit."""

    def error_bound(self, F: Array) -> float | None:
        """Of these minimized objectives, which must be the whole front's."""
        if self.enclosure_width is not None:
            return self.enclosure_width
        if self.ranges is None or self.planes is None or len(self.ranges) > 3:
            return None
        if len(F) == 0 or len(self.planes) == 0:
            return None
        bound = facets(F, self.planes, self.ranges).depths.max()
        return float(bound + 1e-14) if np.isfinite(bound) else None

    def of_a_part(self) -> Self:
        """What still holds for some of the points."""
        return replace(self, complete=False, ranges=None, enclosure_width=None)

    def stored(self, n_obj: int) -> dict[str, Any]:
        return {
            "complete": bool(self.complete),
            "ranges": self.ranges,
            "planes": np.empty((0, n_obj + 1)) if self.planes is None else self.planes,
            "enclosure_width": self.enclosure_width,
            "weights_are_normals": bool(self.weights_are_normals),
            "within": dict(self.within) or None,
            "standard_errors": self.standard_errors,
            "confidence": self.confidence,
        }

    @classmethod
    def restored(cls, parts: Parts, labels: Labels, attempts: int) -> Self:
        k, within = len(labels.signs), parts.value("within", dict, {})
        guarantee = cls(
            complete=parts.value("complete", bool, False),
            ranges=parts.array("ranges", (k,), default=None),
            planes=parts.array("planes", (None, k + 1)),
            enclosure_width=parts.value("enclosure_width", float, None),
            weights_are_normals=parts.value("weights_are_normals", bool, False),
            within={name: (low, high) for name, (low, high) in within.items()},
            standard_errors=parts.array("standard_errors", (attempts, k), default=None),
            confidence=parts.value("confidence", float, None),
        )
        require((guarantee.standard_errors is None) == (guarantee.confidence is None))
        require(guarantee.ranges is None or (guarantee.ranges >= 0).all())
        require(0 <= (guarantee.enclosure_width or 0) < np.inf)
        for name, sides in within.items():
            require(name in labels.objective_names and set(map(type, sides)) <= {float, NoneType})
        return guarantee


@dataclass(frozen=True)
class Provenance:
    """The facts of the run that has made a front."""

    solver: str
    evaluations: int = 0
    failures: int = 0
    ending: Ending | None = Ending.FINISHED
    """None for a partial front from a file that does not say."""
    partial: bool = False
    remarks: tuple[str, ...] = ()

    @property
    def why_partial(self) -> str:
        causes = {
            Ending.MAX_EVALUATIONS: "max_evaluations was spent, and a larger one could add to it",
            Ending.TIME_LIMIT: "the time limit was reached, and a longer one could add to it",
            Ending.INTERRUPT: "the run was interrupted",
            Ending.ERROR: "an error ended the run",
        }
        return causes.get(self.ending or Ending.FINISHED, "the run ended early")

    def stored(self) -> dict[str, Any]:
        return {
            "solver": self.solver,
            "evaluations": int(self.evaluations),
            "failures": int(self.failures),
            "ending": self.ending,
            "partial": bool(self.partial),
            "remarks": self.remarks or None,
        }

    @classmethod
    def restored(cls, parts: Parts) -> Self:
        partial = parts.value("partial", bool)
        ending = parts.value("ending", str, None if partial else Ending.FINISHED)
        provenance = cls(
            solver=parts.value("solver", str),
            evaluations=parts.value("evaluations", int),
            failures=parts.value("failures", int, 0),
            ending=None if ending is None else Ending(ending),
            partial=partial,
            remarks=parts.texts("remarks", ()),
        )
        require(min(provenance.evaluations, provenance.failures) >= 0)
        return provenance
