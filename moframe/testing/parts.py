"""Checks of a regression's loss or penalty: convex functions of one number, with their conjugates.

They go by the documented members alone, since the core imports no plugin.
"""

from collections.abc import Collection
from functools import partial
from typing import Any

import numpy as np

from moframe.errors import InputError
from moframe.registry.catalogue import installed
from moframe.registry.lookup import get_part
from moframe.support.inputs import Array
from moframe.testing.report import UNHURRIED, Pace, Report

SHARED = ("runs", "input", "sign", "convexity", "slope", "conjugate")
LOSS_CHECKS = (*SHARED, "slope_range", "curvature", "degree", "link", "is_attained", "total")
PENALTY_CHECKS = (*SHARED, "steepest", "mix")
TARGETS = {
    "targets of both signs": [-40.0, -1.3, 0.0, 0.7, 12.0],
    "counts": [0.0, 1.0, 3.0, 40.0],
    "positive targets": [0.2, 1.0, 2.5, 30.0],
    "targets of 0 and 1": [0.0, 1.0],
    "targets of -1 and 1": [-1.0, 1.0],
}
SUITED = {"log": ("counts", "positive targets"), "logit": ("targets of 0 and 1",)}
STEPS = np.geomspace(0.013, 970, 41)  # to each side, and none of them round


def check_loss(loss: object, *, skip: Collection[str] = ()) -> None:
    """Raise an AssertionError with the evidence, unless a loss or its name passes."""
    examine_loss(loss, skip=skip).verify()


def check_penalty(penalty: object, *, skip: Collection[str] = ()) -> None:
    """Raise an AssertionError with the evidence, unless a penalty or its name passes."""
    examine_penalty(penalty, skip=skip).verify()


def examine_loss(loss: object, *, skip: Collection[str] = (), pace: Pace = UNHURRIED) -> Report:
    """Run the conformance checks of a loss, and return their outcome."""
    made = _part("loss", loss, member="slope_range")
    report = Report(f"The loss {installed().name_of(type(made))!r}", LOSS_CHECKS, skip)
    trials = {"in its claims": partial(_claims, report, made)}
    for label in SUITED.get(made.link, TARGETS):
        trials[f"on {label}"] = partial(_try_loss, report, made, np.array(TARGETS[label]))
    report.run(trials, pace)
    report.require_tried("slope", "it takes no targets, or is not finite on any")
    return report


def examine_penalty(
    penalty: object, *, skip: Collection[str] = (), pace: Pace = UNHURRIED
) -> Report:
    """Run the conformance checks of a penalty, and return their outcome."""
    made = _part("penalty", penalty, member="steepest")
    report = Report(f"The penalty {installed().name_of(type(made))!r}", PENALTY_CHECKS, skip)
    trials = {"in its claims": _claims, "on coefficients": _try_penalty}
    report.run({where: partial(trial, report, made) for where, trial in trials.items()}, pace)
    return report


def _part(kind: str, given: object, member: str) -> Any:
    """From a name, or an object that has the member by which its kind is known."""
    if isinstance(given, str):
        return get_part(kind, given)
    if isinstance(given, type) or not hasattr(given, member):
        raise InputError(f"{kind} must be a name or a {kind.capitalize()} object, not {given!r}.")
    return given


class Curve:
    """A loss or a penalty at some points, with a column for each target."""

    def __init__(self, report: Report, part: Any, points: Array, *data: Array) -> None:
        self._report = report
        self._part = part
        self._data = data
        self.points = points
        self.values = self.call("value", points)

    def call(self, method: str, points: Array) -> Array:
        given = [array.copy() for array in (points, *self._data)]
        result = getattr(self._part, method)(*given)
        same = all(map(partial(np.array_equal, equal_nan=True), given, (points, *self._data)))
        self._report.require("input", same, f"{method} changed its arguments")
        shape = np.shape(result)
        is_constant = method == "conjugate" and shape == ()
        if shape != points.shape and not is_constant:
            raise ValueError(f"{method} must work entry by entry, but gave shape {shape}")
        return np.broadcast_to(np.asarray(result, float), points.shape)

    def require(self, check: str, holds: Any, fault: str) -> None:
        """`holds` has an entry for each point."""
        i, j = np.unravel_index(np.argmin(holds), self.points.shape)
        place = "".join(f" with the target {b[j]:g}" for b in self._data)
        self._report.require(check, np.all(holds), f"{fault} at {self.points[i, j]:.3g}{place}")

    def require_derivative(self, check: str, of: str, claimed: Array) -> None:
        """It lies between the difference quotients on the two sides, at a kink too."""
        step = 1e-4 * np.maximum(np.abs(self.points), 0.01)
        behind, here, ahead = (self.call(of, self.points + side * step) for side in (-1, 0, 1))
        sides = np.array([here - behind, ahead - here]) / step
        slack = 1e-6 * np.abs(claimed) + 1e-13 * (1 + np.abs(here)) / step
        fits = (sides.min(axis=0) - slack <= claimed) & (claimed <= sides.max(axis=0) + slack)
        self.require(check, fits, f"{check} is not the derivative of {of}")

    def require_convex_pair(self, check: str, low: Any, high: Any) -> None:
        """Convexity, the slope, and the conjugate between the slopes that it claims to have."""
        points, values, slopes = self.points, self.values, self.call("slope", self.points)
        self.require("sign", values >= -1e-12, "value is negative")
        middles = self.call("value", (points + np.roll(points, 2, axis=0)) / 2)
        chords = (values + np.roll(values, 2, axis=0)) / 2
        self.require("convexity", middles <= chords + 1e-9 * (1 + chords), "value is not convex")
        self.require_derivative("slope", "value", slopes)
        inside = (low - 1e-12 <= slopes) & (slopes <= high + 1e-12)
        self.require(check, inside, f"slope goes beyond {check}")
        terms = np.array([values, self.call("conjugate", slopes), -slopes * points])
        equal = np.abs(terms.sum(axis=0)) <= 1e-8 * (1 + np.abs(terms).sum(axis=0))
        self.require("conjugate", equal, "value + conjugate(slope) is not slope × the point")
        # Fenchel's inequality must hold for any slope in the range, or a gap may be false.
        for share in (-3.0, -1.0, -0.3, 0.0, 0.3, 1.0, 3.0):
            tried = np.clip(share * np.abs(slopes).max(axis=0), low, high) + np.zeros_like(points)
            claimed, reached = self.call("conjugate", tried), tried * points - values
            holds = reached <= claimed + 1e-8 * (1 + np.abs(tried * points) + values)
            beyond = (tried < slopes.min(axis=0)) | (tried > slopes.max(axis=0))
            self.require("conjugate", holds | beyond, "conjugate is below slope × point − value")
            self.require(check, holds | ~beyond, f"{check} is too wide: the conjugate fails")


def _claims(report: Report, part: Any) -> None:
    """Those that are checked whenever it is used."""
    for check, fault in part.audit().items():
        report.require(check, not fault, fault)


def _try_loss(report: Report, loss: Any, b: Array) -> None:
    if reason := loss.refusal(b):
        report.require("runs", isinstance(reason, str), "its refusal is not a sentence")
        return
    steps = STEPS if loss.link == "identity" else STEPS[STEPS < 25]
    centres = b if loss.link == "identity" else np.zeros_like(b)
    fits = centres + np.concatenate([-steps[::-1], [0], steps])[:, None]
    curve = Curve(report, loss, fits, b)
    if not np.isfinite(curve.values[len(steps)]).all():
        return  # they lie outside its domain
    finite = (np.abs(curve.values) < 1e100).all(axis=1)
    fits = fits[finite]
    curve = Curve(report, loss, fits, b)
    curve.require_convex_pair("slope_range", *loss.slope_range(b))
    if loss.curvature(fits, b) is not None:
        curve.require_derivative("curvature", "slope", curve.call("curvature", fits))
    if loss.is_attained:
        slopes = curve.call("slope", fits)
        turns = (slopes[0] <= 0) & (slopes[-1] >= 0)
        evidence = f"with the target {b[turns.argmin()]:g} it falls without end; set it to False"
        report.require("is_attained", turns.all(), evidence)
    for weights in (None, 1.0 + np.arange(len(b))):
        total = curve.values.sum(axis=1) if weights is None else curve.values @ weights
        same = np.allclose(loss.total(fits, b, weights), total, rtol=1e-9)
        report.require("total", same, "total is not the weighted sum of value")


def _try_penalty(report: Report, penalty: Any) -> None:
    points = np.concatenate([-STEPS[::-1], [0], STEPS])[:, None]
    finite = (np.abs(Curve(report, penalty, points).values) < 1e100).all(axis=1)
    points = points[finite | (np.abs(points[:, 0]) < 1)]
    curve = Curve(report, penalty, points)
    holds = np.where(points == 0, curve.values == 0, curve.values > 0)
    curve.require("sign", holds, "value must be 0 at 0 and positive elsewhere, but is not so")
    curve.require_convex_pair("steepest", -penalty.steepest, penalty.steepest)
