"""One front of several."""

from dataclasses import replace

import numpy as np

from moframe.errors import InputError
from moframe.fronts.dominance import exactly_non_dominated, non_dominated
from moframe.fronts.front import Front
from moframe.fronts.indicators import spans
from moframe.fronts.limits import Limits
from moframe.fronts.point import FIELDS, Points
from moframe.fronts.sandwich import refuted
from moframe.support.output import listed


def merge(*fronts: Front) -> Front:
    """The points of several fronts that none of the others dominates.

    The fronts must have the same objectives, with the same meaning, and the same variables.
    Nothing says that they come from one problem, so the result has no error bound and is not
    `complete`.
    """
    if not fronts or not all(isinstance(front, Front) for front in fronts):
        raise InputError("merge takes one or more fronts, as in merge(first, second).")
    first, signs = fronts[0], fronts[0].signs
    for other in fronts[1:]:
        _require_alike(first, other)
    filled = [front for front in fronts if len(front)] or [first]
    points = Points(
        *(np.concatenate([getattr(f.members, name) for f in filled]) for name in FIELDS)
    )
    minimized = replace(points, f=points.f * signs) if len(points) else points
    order = non_dominated(minimized)
    if len(order) and any(front.complete for front in fronts):  # every difference is then real
        order = exactly_non_dominated(minimized, 1e-12 * spans(minimized.f))
    corners = np.concatenate([front.corners for front in filled])
    planes = np.vstack([front.planes for front in fronts])
    if len(order) and len(planes):  # one of a narrower or another problem may cut off some points
        F = minimized.f[order]
        planes = planes[~refuted(planes, F, spans(F))]
    return Front(
        points, first.objective_names, first.variable_names,
        listed(dict.fromkeys(front.solver for front in fronts)), order=order[:: int(signs[0])],
        signs=signs, planes=planes, choice_labels=first.choice_labels, limits=_limits(filled),
        evaluations=sum(front.evaluations for front in fronts),
        failures=sum(front.failures for front in fronts),
        partial=all(front.partial for front in fronts),
        corner_points=np.flatnonzero(corners).tolist(),
        weights_are_normals=all(front.weights_are_normals for front in filled),
    )  # fmt: skip


def _require_alike(first: Front, other: Front) -> None:
    for what in ("objective_names", "variable_names"):
        if (ours := getattr(first, what)) != (theirs := getattr(other, what)):
            raise InputError(
                f"One front has the {what.partition('_')[0]}s {listed(ours) or 'none'}, and "
                f"another {listed(theirs) or 'none'}; they must be the same, in the same order."
            )
    if (differs := first.signs != other.signs).any():
        name = first.objective_names[differs.argmax()]
        raise InputError(f"One front minimizes {name}, and another maximizes it.")
    if first.choice_labels != other.choice_labels:
        raise InputError("The fronts have other options for a choice, so they cannot be merged.")


def _limits(fronts: list[Front]) -> Limits:
    """Those that all share."""
    bounds, names, sides, values, whole = fronts[0].limits

    def shared(part: str) -> bool:
        ours = getattr(fronts[0].limits, part)
        return all(np.array_equal(ours, getattr(front.limits, part)) for front in fronts)

    bounds, whole = bounds if shared("bounds") else None, whole if shared("whole") else None
    if values is None or not (shared("names") and shared("sides")):
        return Limits(bounds, whole=whole)
    rows = [f.limits.values[f.order] for f in fronts if f.limits.values is not None]
    return Limits(bounds, names, sides, np.vstack(rows), whole)
