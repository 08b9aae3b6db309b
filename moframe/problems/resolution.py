"""How finely a function can be read: the noise in its values, and the steps that see through it.

Outputs may be rounded, computed in single precision, or sit on a large offset. Over a short step
a finite difference is then zero or random. Third differences along a short line cancel a smooth
function and leave its noise (Moré and Wild, "Estimating computational noise", SIAM Journal on
Scientific Computing 33, 2011). The step is then the shortest over which the curvature, or the
slope, stands well clear of that noise.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moframe.problems.probing import Probed, least_steps
from moframe.support.inputs import Array

FINE = 1e-7  # the usual step of a forward difference, relative to a variable's length
NEGLIGIBLE = 1e-12  # noise, relative to the change in value over a length
CLEAR_BEND = 100.0  # times the noise
LONGEST = 0.1  # step, relative to a variable's scale
MOST_READINGS, MOST_AXES = 12, 20  # in a run, and in a reading

# Uneven places along the line, or a rounded linear function could rise by equal stairs.
_PLACES = np.array([0.0, 1069, 1931, 3187, 3917, 5303, 6163, 7213])


class Resolution(NamedTuple):
    """An entry for each column of `evaluate`. Both are 0 where the usual short steps serve."""

    noise: Array
    """About the largest error in a value."""
    steps: Array
    """Of central differences, as a share of the variables' scales."""


class _Reading(NamedTuple):
    sizes: Array
    resolution: Resolution
    constant: NDArray[np.bool_]


def resolution_at(
    problem: Probed,
    x: Array,
    values: Array,
    zoom: float = 1.0,
    flat: bool | NDArray[np.bool_] = False,
) -> Resolution:
    """From the run's reading at the most similar values, or from a new one.

    The noise of significant digits falls with the value, and decimal places show only once the
    value is small. So it reads again where a noisy value has another order of magnitude, or where
    the caller found an objective `flat` that was not.
    """
    readings: list[_Reading] = problem._learnt.setdefault(Resolution, [])
    stale = not readings
    if readings:
        known, distances, constant = _nearest(readings, values)
        lost = (flat & (known.noise == 0) & ~constant)[: problem.n_obj]
        stale = bool(lost.any() or (distances[known.noise > 0] > 2).any())
    if stale and len(readings) < MOST_READINGS and np.isfinite(values).all():
        with np.errstate(all="ignore"):
            reading = _read(problem, x, values, zoom)
        # What is flat here without being rounded may be flat elsewhere too, and is let be.
        earlier = readings[-1].constant if readings else False
        constant = earlier | reading.constant | (flat & (reading.resolution.noise == 0))
        readings.append(reading._replace(constant=constant))
        return readings[-1].resolution
    return known if readings else Resolution(*np.zeros((2, len(values))))


def known_noise(problem: Probed, values: Array) -> Array:
    """The noise that the run has found at values like these. It evaluates nothing."""
    readings = problem._learnt.get(Resolution)
    return _nearest(readings, values)[0].noise if readings else np.zeros(len(values))


def _nearest(
    readings: list[_Reading], values: Array
) -> tuple[Resolution, Array, NDArray[np.bool_]]:
    """For each column the nearest reading, its distance in decades, and whether it was constant."""
    constant = readings[-1].constant
    if not any(reading.resolution.noise.any() for reading in readings):
        return readings[0].resolution, np.zeros(len(values)), constant
    sizes, resolutions, _ = map(np.array, zip(*readings, strict=True))
    floor = 100 * np.where(resolutions[:, 0] > 0, resolutions[:, 0], np.inf).min(axis=0)
    floor = np.where(floor < np.inf, floor, 1e-300)
    wanted = np.abs(np.nan_to_num(values[: sizes.shape[1]]))
    distances = np.abs(np.log10(sizes + floor) - np.log10(wanted + floor))
    # Within a decade, a reading that has found noise knows more than one that has not.
    best = (distances - (resolutions[:, 0] > 0)).argmin(axis=0), np.arange(sizes.shape[1])
    resolution = Resolution(resolutions[:, 0][best], resolutions[:, 1][best])
    return resolution, distances[best], constant


def _read(problem: Probed, x: Array, values: Array, zoom: float) -> _Reading:
    direction = _direction(problem, x)
    moving = direction != 0
    none = np.zeros(len(values))
    if not moving.any():
        return _Reading(np.abs(values), Resolution(none, none), none == 0)

    def probe(X: Array) -> Array:
        return problem._probe(np.clip(X, problem.lower, problem.upper))

    def noise_along(
        spacing: float, origin: Array = x, first: Array = values
    ) -> tuple[Array, Array]:
        """The noise, or NaN where the values hardly ever change; and the whole rise."""
        unit = (origin + spacing / 1000 * direction) - origin  # its multiples are exact
        table = np.vstack([first, probe(origin + np.outer(_PLACES[1:], unit))]) - first
        # The median passes over a kink. The largest error is about twice the median one.
        noise = 3 * np.median(np.abs(_third_differences() @ table), axis=0)
        changing = np.count_nonzero(np.diff(table, axis=0), axis=0) >= 5
        return np.where(changing, noise, np.nan), np.abs(table[-1])

    fine = max(FINE * zoom, np.max(least_steps(x)[moving] / np.abs(direction[moving])))
    noise, rise = noise_along(fine)
    clean = noise * FINE <= NEGLIGIBLE * rise
    if clean.all() or fine > LONGEST / 64:
        return _Reading(np.abs(values), Resolution(none, none), none != 0)

    if (noise[~clean] > 0).any():  # a median of five is rough, and too little noise does harm
        noise = np.where(noise > 0, np.fmax(noise, noise_along(1.618 * fine)[0]), noise)
    ladder = np.geomspace(16 * fine, 4 * LONGEST, int(np.log(LONGEST / fine / 4) / np.log(4)) + 1)
    rungs = x + np.outer(ladder, direction)
    on_rungs = probe(rungs)
    steps, climb = ladder[:-1], on_rungs - values
    rising = (climb[:-1] != 0) & (np.diff(climb, axis=0) != 0) & np.isfinite(climb[1:])
    stairs = np.isnan(noise) & rising.any(axis=0)
    for level in np.unique(rising.argmax(axis=0)[stairs]):
        # A function that is flat only up to a kink is not flat beyond it.
        beyond = rungs[level + 1], on_rungs[level + 1]
        for spacing, start in (
            (fine, beyond),
            (min(2 * ladder[level + 1], LONGEST / 3), (x, values)),
        ):
            if (lacking := np.isnan(noise) & stairs & (rising.argmax(axis=0) == level)).any():
                tables = [noise_along(factor * spacing, *start)[0] for factor in (1, 1.618)]
                noise = np.where(lacking, np.fmax(*tables), noise)

    noise = np.where(np.isnan(noise) & ~stairs, 0, np.fmax(noise, np.spacing(np.abs(values)) / 2))
    over_a_length = np.abs(np.nan_to_num(climb[ladder <= max(zoom, ladder[0])])).max(axis=0)
    noise = np.where(~clean & (noise > NEGLIGIBLE * over_a_length), noise, 0)
    ratio = ladder[1] / ladder[0]
    bends = np.abs(climb[1:] / ratio - climb[:-1]) * 2 / (ratio - 1)  # f''·step²
    clear = bends > CLEAR_BEND * noise
    chosen = np.where(clear.any(axis=0), steps[clear.argmax(axis=0)], LONGEST)
    if noise.any():
        # A slope that is off by a share s costs s² of the value, and a longer step blurs kinks.
        # The line may run across the slope, so that is taken along the axes.
        axes = np.flatnonzero(moving)[:MOST_AXES]
        along_axes = np.tile(x, (len(axes), 1))
        share = LONGEST * min(zoom, 1)
        along_axes[np.arange(len(axes)), axes] += share * direction[axes] * np.sqrt(len(x))
        steepest = np.nan_to_num(np.abs(probe(along_axes) - values)).max(axis=0) / share
        by_slope = np.maximum(np.sqrt(noise * share / LONGEST / steepest), 30 * noise / steepest)
        chosen = np.fmin(chosen, by_slope)
    return _Reading(np.abs(values), Resolution(noise, chosen * (noise > 0)), ~rising.any(axis=0))


def _direction(problem: Probed, x: Array) -> Array:
    """A generic one of about unit length in the variables' scales, towards the farther bounds."""
    turns = np.cos(1 + 2 * np.arange(len(x)))
    lengths = (0.75 + np.abs(turns) / 4) * problem.variable_scales * ~problem.integers
    ahead, behind = problem.upper - x, x - problem.lower
    free = np.minimum(ahead, behind) > lengths / 2
    signs = np.where(free, np.sign(turns), np.where(ahead >= behind, 1, -1))
    return np.asarray(signs * lengths / np.sqrt(len(x)))


def _third_differences() -> Array:
    """Rows of unit length, each of which cancels any parabola through four successive places."""
    rows = np.zeros((len(_PLACES) - 3, len(_PLACES)))
    for i, row in enumerate(rows):
        places = _PLACES[i : i + 4]
        row[i : i + 4] = 1 / (places[:, None] - places + np.eye(4)).prod(axis=1)
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))
