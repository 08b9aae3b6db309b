"""One front of several."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from moframe.errors import InputError
from moframe.fronts.dominance import exactly_non_dominated, non_dominated, undominated
from moframe.fronts.front import Front
from moframe.fronts.indicators import spans
from moframe.fronts.point import Points
from moframe.fronts.records import Guarantee, Labels, Provenance
from moframe.fronts.sandwich import refuted
from moframe.support.inputs import Array
from moframe.support.output import listed


def merge(*fronts: Front) -> Front:
    """The points of several fronts that none of the others dominates.

    The fronts must have the same objectives, with the same meaning, and the same variables.
    Nothing says that they come from one problem, so the result has no error bound and is not
    `complete`.
    """
    if not fronts or not all(isinstance(front, Front) for front in fronts):
        raise InputError("merge takes one or more fronts, as in merge(first, second).")
    for other in fronts[1:]:
        _require_alike(fronts[0], other)
    filled = [front for front in fronts if len(front)] or [fronts[0]]
    labels = _shared([front.labels for front in filled])
    outputs = slice(len(labels.output_names))
    points = Points.join(
        [replace(f.members, constraints=f.members.constraints[:, outputs]) for f in filled]
    )
    minimized = replace(points, f=points.f * labels.signs)
    if any(front.complete for front in fronts):  # every difference is then real
        order = exactly_non_dominated(minimized)
    else:
        rows = np.flatnonzero(_are_distinct(minimized, list(map(len, filled))))
        rows = rows[np.lexsort(minimized.f[rows].T[::-1])]
        order = rows[undominated(minimized.f[rows])] if len(rows) else rows
    guarantee = Guarantee(
        planes=_unrefuted_planes(fronts, minimized.f[order]),
        weights_are_normals=all(front.guarantee.weights_are_normals for front in filled),
    )
    if confidences := [front.confidence for front in filled if front.confidence is not None]:
        errors = [0 * f.F if f.standard_errors is None else f.standard_errors for f in filled]
        guarantee = Guarantee(standard_errors=np.vstack(errors), confidence=min(confidences))
    fullest = min(fronts, key=lambda front: front.partial)
    provenance = Provenance(
        solver=listed(dict.fromkeys(front.solver for front in fronts)),
        evaluations=sum(front.evaluations for front in fronts),
        failures=sum(front.failures for front in fronts),
        ending=fullest.ending,
        partial=fullest.partial,
    )
    return Front(points, order[:: int(labels.signs[0])], labels, guarantee, provenance)


def _are_distinct(points: Points, counts: list[int]) -> NDArray[np.bool_]:
    """A near-copy of another front's point goes. Those that one front has told apart stay."""
    kept = np.zeros(len(points), bool)
    for rows in np.split(np.arange(len(points)), np.cumsum(counts)[:-1]):
        kept[np.delete(rows, non_dominated(points[rows]))] = True
    kept[non_dominated(points)] = True
    return kept


def _unrefuted_planes(fronts: tuple[Front, ...], F: Array) -> Array | None:
    """One of a narrower or another problem may cut off some points."""
    tables = [front.guarantee.planes for front in fronts if front.guarantee.planes is not None]
    if not tables or len(F) == 0:
        return None
    planes = np.vstack(tables)
    return planes[~refuted(planes, F, spans(F))]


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
    if any(getattr(first.labels, p) != getattr(other.labels, p) for p in ("steps", "conditions")):
        raise InputError("The fronts' variables differ in step or when, so they cannot be merged.")


def _shared(labels: list[Labels]) -> Labels:
    """The first, without the bounds and the limits in which the others differ."""
    first = labels[0]

    def alike(part: str) -> bool:
        return all(np.array_equal(getattr(first, part), getattr(other, part)) for other in labels)

    shared = replace(
        first,
        bounds=first.bounds if alike("bounds") else None,
        whole=first.whole if alike("whole") else None,
    )
    if alike("output_names") and alike("sides"):
        return shared
    return replace(shared, output_names=(), sides=np.empty((2, 0)))
