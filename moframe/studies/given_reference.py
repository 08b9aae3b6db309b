"""The reference front that a study is given for a problem, in the form that its folder stores."""

from os import PathLike
from pathlib import Path
from typing import Any

from moframe.errors import InputError
from moframe.fronts.front import Front
from moframe.problems.base import Problem, ReferenceFront
from moframe.studies.front_files import columns_of, objectives_of, read_front
from moframe.support.inputs import Array, as_array, require_positive


def given_reference(given: Any, problem: Problem, folder: Path) -> dict[str, Any] | None:
    """`given` is a Case's `reference`. The record is in the user's signs, as a run's is."""
    names, record = problem.objective_names, dict[str, Any](status="finished")
    if given is None:
        if (own := problem.reference_front()) is None:
            return None
        own = own if isinstance(own, ReferenceFront) else ReferenceFront(own)  # type: ignore[arg-type]
        source = "the problem's own"
        F = objectives_of(as_array(own.F, "reference_front", ndim=2), names, "reference_front")
        F = F * problem.signs
        if own.reference_point is not None:
            record["point"] = (
                reference_point(own.reference_point, problem) * problem.signs
            ).tolist()
            if own.hypervolume is not None:
                require_positive(own.hypervolume, "The reference front's hypervolume")
                record["hypervolume"] = float(own.hypervolume)
    elif isinstance(given, str | PathLike):
        source, F = f"that of {given}", read_front(folder / given, names)
    else:
        if hasattr(given, "columns"):
            header = [str(name) for name in given.columns]
            given = given.iloc[:, columns_of(header, len(header), names, "It")]
        rows = as_array(given.F if isinstance(given, Front) else given, "It", ndim=2)
        source, F = "the one given", objectives_of(rows, names, "It")
    if len(F) == 0:
        raise InputError("The reference front is empty.")
    return record | {"source": source, "F": F.tolist()}


def reference_point(given: Any, problem: Problem) -> Array:
    point = as_array(given, "The reference point")
    if point.shape != (problem.n_obj,):
        raise InputError(f"The reference point must hold {problem.n_obj} numbers.")
    return point
