"""Another tool's fronts as the runs of a method."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import moocore
import numpy as np

from moframe.errors import InputError
from moframe.fronts.front import Front, encode
from moframe.fronts.point import Points
from moframe.fronts.thinning import thin
from moframe.studies.folder import Slot, encode_run
from moframe.support.inputs import Array
from moframe.support.output import counted, listed


def files_of(pattern: str, folder: Path, slots: Iterable[Slot]) -> dict[Slot, Path]:
    """All must be there: one that is taken for a failure by mistake would hand its rivals a win."""
    try:
        paths = {slot: folder / pattern.format(**slot._asdict()) for slot in slots}
    except (LookupError, ValueError, TypeError, AttributeError):
        raise InputError(
            f"{pattern!r} may have only problem, seed, max_evaluations and method in braces."
        ) from None
    for part in ("problem", "seed"):  # or one file would count as many independent runs
        if "{" + part not in pattern and len({getattr(slot, part) for slot in paths}) > 1:
            raise InputError(f"{pattern!r} needs {{{part}}}, as the study has several.")
    if lacking := [str(path) for path in dict.fromkeys(paths.values()) if not path.is_file()]:
        raise InputError(
            f"{counted(len(lacking), 'file')} cannot be found: {listed(lacking, 3)}. "
            "An empty file stands for a run that found nothing."
        )
    return paths


def as_run(F: Array, case: Mapping[str, Any]) -> bytes:
    """A run's file. Like any method it may show `points` points, so it gets its best ones."""
    signs, reason = np.array(case["signs"]), ""
    # With a wrong sign most rows seem dominated, so it shows only before they are dropped.
    typical = np.median(F * signs, axis=0).tolist() if len(F) else None
    F = F[moocore.is_nondominated(F * signs)] if len(F) else F
    if len(F) > case["points"]:
        reason = f"It has more than {case['points']} points, and is scored by its best ones."
        F = F[thin(F * signs, case["points"])]
    F, none = F[np.argsort(F[:, 0])], np.zeros(len(F), int)
    points = Points(
        np.empty((len(F), 0)), F, np.full(len(F), "converged"), np.zeros_like(F),
        np.full_like(F, np.inf) * signs, none + np.inf, none, none, np.full(len(F), "", object),
    )  # fmt: skip
    front = Front(points, case["objectives"], (), "file", order=np.arange(len(F)), signs=signs)
    record = {"status": "finished", "reason": reason, "solver": "file", "partial": False}
    return encode_run(record | {"F": F.tolist(), "typical": typical}, encode(front))
