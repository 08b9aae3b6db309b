"""Evaluations that happened elsewhere: a table given as `known`, and the arguments of `tell`."""

import sys
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from moframe.errors import InputError, unknown_name
from moframe.evaluation.journal import FORMAT, OPENING, OWN_KEYS, columns, rows_of
from moframe.evaluation.outcomes import Evaluation, FailedEvaluation, Outcome, key_of
from moframe.problems.base import Problem
from moframe.problems.functions import FunctionProblem
from moframe.problems.named_outputs import CONSTRAINT, lengths_unknown, output_names
from moframe.problems.outputs import truth_values
from moframe.problems.simulation import Simulation
from moframe.problems.variables import Designs, number
from moframe.support.formats import reading
from moframe.support.inputs import Array, as_array
from moframe.support.labels import is_blank
from moframe.support.output import counted, listed, spreadsheet_text

Row = Mapping[Any, Any]


class Known(NamedTuple):
    evaluated: tuple[Evaluation, ...] = ()
    waiting: tuple[Array, ...] = ()
    """Designs that lack an output."""
    remarks: tuple[str, ...] = ()


def read_known(given: object, problem: Problem) -> Known:
    if given is None:
        return Known()
    designs, evaluated, waiting, outside = Designs(problem), {}, {}, []
    layouts = {False: columns(problem), True: columns(problem, before=OWN_KEYS)}
    for place, given_row in _rows(given):
        row = {str(name).strip(): cell for name, cell in given_row.items()}
        if all(map(is_blank, row.values())):
            continue
        is_line = isinstance(row.get("format"), str) and row["format"] == FORMAT
        variables, outputs = layouts[is_line]
        try:
            named = list(zip(variables, problem.variable_names, strict=True))
            row |= {
                named[j][1]: None for j in problem.variable_conditions if named[j][1] not in row
            }
            x = designs.read(row, [_needed_column(row, *names) for names in named])
            values = _outputs(row, outputs, lengths_unknown(problem))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        if fault := designs.outside(x):
            outside.append(f"{place}: {fault}")
        elif values is not None:
            evaluated[key_of(x)] = Evaluation(x, Outcome(values))
        elif not is_line or row.get("status") == "ok":  # a failure is not worth a second call
            waiting[key_of(x)] = x
    remarks = [
        f"Left out {counted(len(outside), 'known design')} outside the bounds. The first is {first}"
        for first in outside[:1]
    ]
    unevaluated = (x for key, x in waiting.items() if key not in evaluated)
    return Known(tuple(evaluated.values()), tuple(unevaluated), tuple(remarks))


def _rows(given: Any) -> Iterable[tuple[str, Row]]:
    """Each with the words for its place."""
    if isinstance(given, str | PathLike):
        return _file_rows(Path(given))
    pandas = sys.modules.get("pandas")  # whoever has a DataFrame has imported it
    if pandas and isinstance(given, pandas.DataFrame):
        cells = given.astype(object).where(given.notna(), None).to_dict("records")
        return [(f"known, row {i}", row) for i, row in zip(given.index, cells, strict=True)]
    if not (isinstance(given, list | tuple) and all(isinstance(row, Mapping) for row in given)):
        raise InputError(
            "known must be a DataFrame, a list of dictionaries, or the path of a CSV file or a "
            f"journal, not a {type(given).__name__}."
        )
    return [(f"known, row {i}", row) for i, row in enumerate(given)]


def _file_rows(path: Path) -> list[tuple[str, Row]]:
    with reading(path, "a CSV file in UTF-8"):
        content = path.read_bytes()
        if content.startswith(OPENING):
            return [(f"{path}, line {i}", row) for i, row in rows_of(content, path)]
        import pandas as pd

        try:
            # As text, so that a label such as "NA" or "007" stays, and floats are read exactly.
            header, *rows = pd.read_csv(
                path, header=None, dtype=str, keep_default_na=False, skipinitialspace=True,
                skip_blank_lines=False,
            ).to_numpy().tolist()  # fmt: skip
        except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
            raise InputError(
                f"{path} must be a table with commas, and the names in its first row: "
                f"{str(error).strip().rpartition('error: ')[2]}."
            ) from None
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path} has the column {twice[0]!r} twice.")
    return [(f"{path}, row {i}", dict(zip(header, r, strict=True))) for i, r in enumerate(rows, 2)]


def _column(row: Row, *names: str) -> str | None:
    """As we write it, or else as the user would."""
    return next((c for name in names for c in (name, spreadsheet_text(name)) if c in row), None)


def _needed_column(row: Row, ours: str, name: str) -> str:
    if (column := _column(row, ours, name)) is None:
        run_together = len(row) == 1 and name in next(iter(row))
        hint = "; commas must separate the columns" if run_together else ""
        raise InputError(f"There is no column {name!r}, only {listed(map(repr, row))}{hint}.")
    return column


def _outputs(row: Row, needed: Mapping[str, str], open_ended: bool) -> dict[str, float] | None:
    """None unless it has them all."""
    if open_ended:
        needed = {**{name: name for name in row if CONSTRAINT.fullmatch(name)}, **needed}
    cells = {name: row.get(_column(row, column, name)) for name, column in needed.items()}
    values = {name: number(cell, name) for name, cell in cells.items() if not is_blank(cell)}
    return values if len(values) == len(needed) else None


def read_told(problem: Problem, designs: Any, outputs: Any, settled: bool) -> list[Evaluation]:
    """Checked whole, before any of them counts.

    Unless `settled`, the first row of outputs may show that the inequalities are vectors.
    """
    if isinstance(designs, Mapping):
        designs, outputs = [designs], [outputs]
    designs, outputs = _listed(designs, "designs"), _listed(outputs, "outputs")
    if len(designs) != len(outputs):
        raise InputError(f"There are {len(designs)} designs, but outputs for {len(outputs)}.")
    reader, told = Designs(problem), []
    for i, (design, result) in enumerate(zip(designs, outputs, strict=True)):
        try:
            x = _design(problem, reader, design)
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
            raise InputError(f"Design {i}: {error}") from None
        told.append(Evaluation(x, outcome))
    return told


def _listed(given: Any, name: str) -> list[Any]:
    if not (isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.ndim)):
        raise InputError(f"{name} must be a list or an array, not a {type(given).__name__}.")
    return list(given)


def _design(problem: Problem, reader: Designs, design: Any) -> Array:
    names = problem.variable_names
    if isinstance(design, Mapping):
        if unknown := [name for name in design if name not in names]:
            raise InputError(unknown_name("variable", str(unknown[0]), names))
        x = reader.read(design, names)
    elif isinstance(problem, Simulation):
        raise InputError(f"It must be a dictionary of the variables, not {design!r}.")
    else:
        x = as_array(design, "x", ndim=1).copy()
        if len(x) != len(names):
            raise InputError(f"It has {len(x)} numbers for {len(names)} variables.")
        for j in np.flatnonzero(problem.integers & (x.round() != x)):
            raise InputError(f"{names[j]!r} must be a whole number, not {x[j]}.")
    if fault := reader.outside(x):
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
