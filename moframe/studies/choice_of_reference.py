"""Which reference front a problem gets: a given one, a proved one, or the best of all runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from moframe.studies.folder import Folder
from moframe.studies.reference import Reference
from moframe.support.inputs import Array

GOOD_PROOF = 1e-2  # a reference that is proved less well is only pooled with the runs


def choose_reference(
    case: Mapping[str, Any], folder: Folder, fronts: Sequence[Array]
) -> tuple[Reference, str]:
    """With what has gone wrong, if the best of all runs stands in for a better one."""
    key, signs = case.get("given") or case["reference"], np.array(case["signs"])
    record = (folder.record(key) if key else None) or {}
    F, bound = minimized(record, signs), record.get("error_bound") or np.inf
    point, failure = case.get("reference_point", record.get("point")), ""
    if "hypervolume" in record:
        reference = Reference.pooled([F, *fronts])
        if point == record["point"]:
            source = (
                f"{reference.source}, but the hypervolume is a share of the problem's best known"
            )
            reference = replace(reference, known_volume=record["hypervolume"], source=source)
    elif "source" in record:
        reference = Reference.given(F, record["source"])
    elif bound < GOOD_PROOF:
        reference = Reference.proved(F, bound)
    else:
        reference = Reference.pooled([F, *fronts])
        failure = _failure(record, len(F)) if key else ""
    return reference if point is None else replace(reference, point=point * signs), failure


def minimized(record: Mapping[str, Any], signs: Array) -> Array:
    """A run's objectives, with those that are maximized negated."""
    return np.asarray(np.reshape(record.get("F", []), (-1, len(signs))) * signs)


def _failure(record: Mapping[str, Any], points: int) -> str:
    if not record:
        return "is missing"
    reason = record["reason"].partition("\n")[0].rstrip(".")
    if record["status"] != "finished":
        return f"failed ({record['status']}: {reason}; --retry runs it again)"
    if points == 1 and not reason:
        return ""  # the objectives do not conflict
    bound = record["error_bound"]
    proof = f"is proved only to within {bound:.0e}" if bound else "could not be proved"
    return proof + f" ({reason})" * bool(reason)
