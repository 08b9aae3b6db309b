"""Our problems as pymoo's, for its algorithms. In a run their evaluations go to the evaluator."""

from functools import partial
from typing import Any

import numpy as np

from moframe.errors import InputError
from moframe.evaluation.binding import evaluator_of
from moframe.evaluation.outcomes import Call, Rows
from moframe.problems.base import Problem
from moframe.problems.from_pymoo import FromPymoo, from_pymoo
from moframe.problems.functions import FunctionProblem
from moframe.problems.named_outputs import Outputs, output_names, outputs_of
from moframe.support.inputs import Array
from moframe.support.overlay import overlay


def to_pymoo(problem: Problem, box: tuple[Array, Array] | None = None) -> Any:
    """A moframe problem as a pymoo Problem, in which every objective is minimized.

    Its bounds are `box`, or the problem's own box, which holds the whole front.
    """
    from pymoo.core.problem import Problem as PymooProblem

    problem = from_pymoo(problem) or problem
    if not isinstance(problem, Problem):
        raise InputError(f"to_pymoo takes a Problem, not a {type(problem).__name__}.")
    if problem.has_design_constraints and evaluator_of(problem) is None:
        raise InputError(
            "pymoo would not keep to this Simulation's inequalities and equalities; give the "
            "algorithm to moframe.solve as its solver."
        )
    if isinstance(problem, FunctionProblem):
        problem = problem.measured()
    lower, upper = problem.box() if box is None else box
    if not np.isfinite([lower, upper]).all():
        raise InputError("pymoo's algorithms need a finite lower and upper bound on each variable.")

    class ToPymoo(PymooProblem):  # type: ignore[misc]
        def _evaluate(self, X: Array, out: dict[str, Array], *_: object, **__: object) -> None:
            X = np.asarray(X, dtype=float)
            out |= pymoo_outputs(
                problem, problem.evaluate(np.where(problem.integers, X.round(), X))
            )

    return ToPymoo(
        n_var=problem.n_var,
        n_obj=problem.n_obj,
        n_ieq_constr=problem.n_ieq_constr,
        n_eq_constr=problem.n_eq_constr,
        xl=lower,
        xu=upper,
        vtype=int if problem.integers.all() else float,
    )


def own_pymoo(problem: FromPymoo) -> Any:
    """The user's own pymoo object, for operators that read it, and designs in their own form."""
    evaluator, source = evaluator_of(problem), problem.source
    if evaluator is None:
        return source

    def evaluate(
        X: Any,
        *arguments: Any,
        return_values_of: list[str] | None = None,
        return_as_dictionary: bool = False,
        **options: Any,
    ) -> Any:
        single = isinstance(X, dict) or (np.ndim(X) == 1 and not isinstance(X[0], dict))
        given = np.array([X] if single else X)
        designs = problem.encode(given)
        if given.dtype.kind == "f" and problem.has_integers:
            given = problem.decode(designs)
        wanted = return_values_of or problem.outputs
        rows = _OwnRows(evaluator.problem, given, wanted, arguments, options)
        values = problem.evaluate(designs, rows=rows)  # type: ignore[call-arg]
        out = {name: _column(cells) for name, cells in rows.extras.items()}
        out |= {name: np.empty((len(given), 0)) for name in set(wanted) & set("GH")}
        out |= pymoo_outputs(problem, values)
        out = {name: part[0] for name, part in out.items()} if single else out
        if return_as_dictionary:
            return out
        return out[wanted[0]] if len(wanted) == 1 else tuple(out[name] for name in wanted)

    bounds = (
        {}
        if source.has_bounds() or not problem.bounded
        else {"xl": problem.lower, "xu": problem.upper}
    )
    return overlay(source, evaluate=evaluate, n_ieq_constr=problem.n_ieq_constr, **bounds)


class _OwnRows(Rows):
    """Designs in pymoo's form, and whatever the problem gives for them beside F, G and H."""

    def __init__(
        self, problem: Any, given: Any, wanted: list[str], arguments: Any, options: Any
    ) -> None:
        self._problem, self._given = problem, given
        asked = list(dict.fromkeys([*wanted, *problem.outputs]))
        # The options hold the whole algorithm, which pymoo drops unless the problem asks for it.
        self._request = asked, arguments, options if problem.source.requires_kwargs else {}
        self.extras: dict[str, list[Any]] = {}

    def evaluate(self, part: slice) -> Array:
        values, extras = _call(self._problem, self._given[part], *self._request)
        for name, cells in extras.items():
            self.extras.setdefault(name, [None] * len(self._given))[part] = cells
        return values

    def call(self, i: int) -> Call:
        return partial(_outputs, self._given[i : i + 1], *self._request)

    def keep(self, i: int, outputs: Outputs) -> None:
        for name in outputs.keys() - set(output_names(self._problem)):
            self.extras.setdefault(name, [None] * len(self._given))[i] = outputs[name]


def _call(
    problem: FromPymoo, designs: Any, asked: list[str], arguments: Any, options: Any
) -> tuple[Array, dict[str, Any]]:
    out = problem.call(designs.copy(), asked, *arguments, **options)
    extras = {name: cells for name, cells in out.items() if name not in problem.outputs}
    return np.column_stack([out[name] for name in problem.outputs]), extras


def _outputs(design: Any, asked: list[str], arguments: Any, options: Any, problem: Any) -> Outputs:
    values, extras = _call(problem, design, asked, arguments, options)
    return {name: cells[0] for name, cells in extras.items()} | outputs_of(problem, values)


def pymoo_outputs(problem: Problem, values: Array) -> dict[str, Array]:
    """F, G and H. In pymoo's sorting NaN would dominate, so an undefined row becomes the worst."""
    values = np.where(np.isfinite(values).all(axis=1, keepdims=True), values, 1e100)
    parts = np.split(values, [problem.n_obj, problem.n_obj + problem.n_ieq_constr], axis=1)
    return {name: part for name, part in zip("FGH", parts, strict=True) if part.size}


def _column(cells: list[Any]) -> Any:
    """A further output of the problem. Where an evaluation failed it has None."""
    lacking = any(cell is None for cell in cells)
    return np.fromiter(cells, object, len(cells)) if lacking else np.array(cells)
