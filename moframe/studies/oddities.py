"""Scores that suggest a wrong file or a wrong sign."""

from collections.abc import Iterator, Mapping

import numpy as np

from moframe.studies.reference import Reference
from moframe.support.inputs import Array

BEATEN = 1.1  # times the reference's hypervolume


def oddities(
    problem: str, reference: Reference, best: float, outside: Mapping[str, Array]
) -> Iterator[str]:
    """`best` is the largest share of any run, and `outside` has each other tool's median point."""
    if reference.is_given and best > BEATEN:
        yield (
            f"A run on {problem} has {best:.3g} times the hypervolume of its reference front, "
            "which may be wrong or too coarse. A study's reference has a maximized objective as it "
            "is, and a problem's reference_front() has it negated."
        )
    if best == 0 and reference.point is not None and not reference.known_volume:
        yield f"No run on {problem} has a point that is better than its reference point."
    typical = np.median(reference.F, axis=0)
    for method, own in outside.items() if reference.is_given or reference.bound else ():
        apart = np.abs(own - typical)
        if (mirrored := (apart > 4 * np.abs(own + typical)) & (apart > reference.ranges / 2)).any():
            yield (
                f"The front of {method} on {problem} would fit far better with objective "
                f"{mirrored.argmax() + 1} negated."
            )
