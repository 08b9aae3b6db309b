"""The arguments of `Search.tell`, and which of the designs that were asked for are still out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from moframe.errors import InputError, unknown_name
from moframe.evaluation.outcomes import Evaluation, FailedEvaluation, Outcome, key_of
from moframe.evaluation.tables import Row, frame_rows, respelt
from moframe.problems.base import Problem
from moframe.problems.functions import FunctionProblem
from moframe.problems.named_outputs import CONSTRAINT, output_names
from moframe.problems.outputs import truth_values
from moframe.problems.simulation import Simulation
from moframe.problems.variables import Designs, NoSuchValue, number
from moframe.support.inputs import Array, as_array
from moframe.support.labels import is_blank, plain

# An apparatus is never set exactly. Both are shares of a variable's range.
BESIDE_BOUNDS = 0.05
AS_ASKED = 0.02


class Pending:
    """The designs that have been handed out, and whose outcomes have not come back."""

    def __init__(self, problem: Problem) -> None:
        self._whole, self._reader = problem.integers, Designs(problem)
        self.designs: dict[bytes, Array] = {}
        self.seen: set[bytes] = set()
        """Every design that has been asked for or told."""

    def add(self, x: Array) -> None:
        self.designs[key_of(x)] = x
        self.seen.add(key_of(x))

    def settle(self, x: Array) -> None:
        """An outcome answers its own design, or if that is new, the nearest one much like it."""
        key = key_of(x)
        self.designs.pop(key if key in self.seen else self.much_like(x) or key, None)
        self.seen.add(key)

    def much_like(self, x: Array) -> bytes | None:
        """The key of the nearest, if an apparatus could set the one for the other."""
        if not self.designs:
            return None
        shares = self._reader.shares(np.array([x, *self.designs.values()])).clip(0, 1)
        gaps = np.abs(shares[1:] - shares[0])
        distances = np.where(gaps[:, self._whole].any(axis=1), np.inf, gaps.max(axis=1))
        return list(self.designs)[distances.argmin()] if distances.min() <= AS_ASKED else None


def read_told(problem: Problem, designs: Any, outputs: Any, settled: bool) -> list[Evaluation]:
    """Checked whole, before any of them counts.

    Unless `settled`, the first row of outputs may show that the inequalities are vectors.
    """
    reader, told = Designs(problem), []
    for label, design, result in _paired(problem, designs, outputs):
        try:
            as_set = _design(problem, reader, design)
            if _has_failed(problem, result):
                outcome = Outcome({}, FailedEvaluation("It was told as a failure."))
            elif isinstance(problem, Simulation):
                outcome = Outcome(problem.checked(result))
            else:
                values = as_array(result, "Its outputs", ndim=1, allow="nan")
                if not settled and isinstance(problem, FunctionProblem) and problem.lengths_unknown:
                    problem = problem.with_lengths(max(len(values) - problem.n_obj, 1), 0)
                outcome = Outcome(_named(problem, result, values))
        except InputError as error:
            raise InputError(f"Design {label}: {error}") from None
        x = reader.meant_by(as_set, AS_ASKED)
        if x is not None and x is not as_set and outcome.error is None:
            cells = design if isinstance(design, Mapping) else as_set
            outcome = Outcome({**outcome.outputs, "as_set": plain(cells)})
        told.append(Evaluation(as_set if x is None else x, outcome))
    return told


def _paired(problem: Problem, designs: Any, outputs: Any) -> list[tuple[Any, Any, Any]]:
    """Each design's label in a message, the design, and its outputs."""
    if isinstance(designs, Mapping) and outputs is not ...:
        return [(0, designs, outputs)]
    variables, needed = problem.variable_names, output_names(problem)
    table, results = frame_rows(designs), frame_rows(outputs)
    if outputs is ...:
        if table is None:
            raise InputError("Give the outputs too, or one DataFrame of variables and outputs.")
        rows = [(label, respelt(row, [*variables, *needed])) for label, row in table]
        table = [(i, row) for i, row in rows if not _is_unfinished(problem, row)]
        results = [
            (i, {name: row[name] for name in row if name in needed or name not in variables})
            for i, row in table
        ]
    if table is None:
        labelled = list(enumerate(_listed(designs, "designs")))
    else:
        rows = [(label, respelt(row, variables)) for label, row in table]
        labelled = [(i, {name: row[name] for name in variables if name in row}) for i, row in rows]
    if results is not None:
        by_label = dict(results)
        if table and len(by_label) == len(results) and by_label.keys() == dict(table).keys():
            results = [(label, by_label[label]) for label, _ in table]  # as pandas would align them
        outputs = [_result(problem, respelt(row, needed)) for _, row in results]
    outputs = _listed(outputs, "outputs")
    if len(labelled) != len(outputs):
        raise InputError(f"There are {len(labelled)} designs, but outputs for {len(outputs)}.")
    return [(*design, result) for design, result in zip(labelled, outputs, strict=True)]


def _is_unfinished(problem: Problem, row: Row) -> bool:
    """Whether a sheet's row still waits for a measurement that matters."""
    cells = {name: row[name] for name in output_names(problem) if name in row}
    measured = {name: number(cell, name) for name, cell in cells.items() if not is_blank(cell)}
    infeasible = isinstance(problem, Simulation) and problem.breaks_limit(measured)
    return len(measured) < len(cells) and not infeasible


def _result(problem: Problem, row: Row) -> Any:
    """A frame's row in the form in which this problem is told its outputs."""
    row = {name: None if is_blank(cell) else cell for name, cell in row.items()}
    if isinstance(problem, Simulation):
        return row
    names = dict.fromkeys([*output_names(problem), *filter(CONSTRAINT.fullmatch, row)])
    for name in (name for name in names if name not in row):
        raise InputError(unknown_name("column", name, row))
    return [row[name] for name in names]


def _listed(given: Any, name: str) -> list[Any]:
    if not (isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.ndim)):
        raise InputError(f"{name} must be a list or an array, not a {type(given).__name__}.")
    return list(given)


def _design(problem: Problem, reader: Designs, design: Any) -> Array:
    names = problem.variable_names
    if isinstance(design, Mapping):
        if unknown := [name for name in design if name not in names]:
            raise InputError(unknown_name("variable", str(unknown[0]), names))
        try:
            x = reader.read(design, names)
        except NoSuchValue:  # it may be just beside a step
            x = reader.read(design, names, strict=False)
            if not np.isfinite(x).all() or reader.meant_by(x, AS_ASKED) is None:
                raise
    elif isinstance(problem, Simulation):
        raise InputError(f"It must be a dictionary of the variables, not {design!r}.")
    else:
        x = as_array(design, "x", ndim=1).copy()
        if len(x) != len(names):
            raise InputError(f"It has {len(x)} numbers for {len(names)} variables.")
        for j in np.flatnonzero(problem.integers & (x.round() != x)):
            raise InputError(f"{names[j]!r} must be a whole number, not {x[j]}.")
    if fault := reader.outside(x, BESIDE_BOUNDS):
        raise InputError(fault)
    return x


def _has_failed(problem: Problem, result: Any) -> bool:
    if isinstance(result, Mapping):
        given = {name: cell for name, cell in result.items() if cell is not None}
        if not any(name in result and name not in given for name in output_names(problem)):
            return False
        needed = {name: number(given[name], name) for name in given.keys() & output_names(problem)}
        return not (isinstance(problem, Simulation) and problem.breaks_limit(needed))
    cells = result if isinstance(result, list | tuple) or np.ndim(result) == 1 else [result]
    return any(cell is None for cell in cells)


def _named(problem: Problem, result: Any, values: Array) -> dict[str, float]:
    if len(values) != problem.n_values:
        raise InputError(
            f"It has {len(values)} outputs, but needs {problem.n_values}: the objectives, and "
            "then the inequalities."
        )
    if any(isinstance(cell, bool | np.bool_) for cell in list(result)[problem.n_obj :]):
        raise InputError(truth_values("It"))
    return dict(zip(output_names(problem), values.tolist(), strict=True))
