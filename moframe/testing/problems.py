"""Checks of a problem: each thing that it claims is tried at sample points."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache, partial
from itertools import chain

import numpy as np

from moframe.errors import InputError, Refusal
from moframe.fronts.front import Front
from moframe.fronts.indicators import spans
from moframe.problems.base import Problem, ReferenceFront
from moframe.registry.catalogue import installed
from moframe.registry.lookup import as_problem, get_problem
from moframe.solving import solve
from moframe.support.inputs import Array
from moframe.testing.report import UNHURRIED, Pace, Report

CHECKS = (
    "runs",
    "input",
    "repeatable",
    "subgradient",
    "convexity",
    "kernel",
    "lower bound",
    "end points",
    "box",
    "curvature",
    "reference front",
)
SAMPLES = 60
SEARCH = 1000  # evaluations, for designs near the front
TOLERANCE = 1e-7


def check_problem(problem: object, *, skip: Collection[str] = ()) -> None:
    """Raise an AssertionError with the evidence, unless a problem or its name passes."""
    examine_problem(problem, skip=skip).verify()


def examine_problem(
    problem: object, *, skip: Collection[str] = (), pace: Pace = UNHURRIED
) -> Report:
    """Run the conformance checks of a problem, and return their outcome."""
    made = get_problem(problem) if isinstance(problem, str) else problem
    posed = as_problem(made)
    report = Report(f"The problem {installed().name_of(type(made))!r}", CHECKS, skip)

    @cache
    def sampled() -> tuple[Array, Array]:
        evaluate(posed, posed.start[None])  # the samples' scales presume that its shape is right
        X = _samples(posed)
        values = _evaluations(report, posed, X)
        if not (defined := np.isfinite(values).all(axis=1)).any():
            raise ValueError("evaluate is NaN or infinite at every sample")
        return X[defined], values[defined]

    def trial(claims: Callable[[Report, Problem, Array, Array], None]) -> None:
        claims(report, posed, *sampled())

    trials: dict[str, Callable[[], object]] = {"in evaluate": sampled}
    for claims in (_convexity, _subgradients, _kernel, _curvature, _bounds, _reference):
        trials[f"in the check of its {claims.__name__[1:]}"] = partial(trial, claims)
    report.run(trials, pace)
    return report


def evaluate(problem: Problem, X: Array) -> Array:
    """Outside a run, where any error shows."""
    values = np.asarray(problem.evaluate(X.copy()), dtype=float)
    if values.shape != (shape := (len(X), problem.n_values)):
        raise InputError(f"it must return shape {shape}, a row for each x, not {values.shape}")
    return values


def _samples(problem: Problem) -> Array:
    """Near the start and far from it, and across the box where there is one."""
    rng, shape = np.random.default_rng(0), (SAMPLES, problem.n_var)
    reach = _lengths(problem) * 10 ** rng.uniform(-2, 0.5, (SAMPLES, 1))
    X = problem.start + reach * rng.normal(size=shape)
    across = problem.lower + rng.random(shape) * (problem.upper - problem.lower)
    X[::2] = np.where(np.isfinite(across), across, X)[::2]
    X = np.clip(np.vstack([problem.start, X]), problem.lower, problem.upper)
    return np.where(problem.integers, X.round(), X)


def _lengths(problem: Problem) -> Array:
    """From a start at a minimum, the problem's own scales may be those of its rounding."""
    lengths = np.maximum(problem.variable_scales, np.abs(problem.start) / 10)
    return np.asarray(np.minimum(lengths, problem.upper - problem.lower))


def _evaluations(report: Report, problem: Problem, X: Array) -> Array:
    values, given = evaluate(problem, X), X.copy()
    again = problem.evaluate(given)
    report.require("input", np.array_equal(given, X), "evaluate changed X")
    singly = np.vstack([evaluate(problem, x[None]) for x in X])
    for other, evidence in ((again, "two calls differ"), (singly, "a row depends on its batch")):
        report.require("repeatable", _agree(values, other), evidence)
    return values


def _convexity(report: Report, problem: Problem, X: Array, values: Array) -> None:
    if not problem.convex:
        return
    first, second = np.random.default_rng(0).integers(len(X), size=(2, 10 * SAMPLES))
    middles = evaluate(problem, (X[first] + X[second]) / 2)
    excess = middles - (values[first] + values[second]) / 2
    equalities = np.arange(problem.n_values) >= problem.n_obj + problem.n_ieq_constr
    excess[:, equalities] = np.abs(excess[:, equalities])
    wrong = excess > _slack(values[first], values[second], values)
    i, k = np.unravel_index(wrong.argmax(), wrong.shape)
    shape = "affine" if equalities[k] else "convex"
    evidence = f"{problem.value_names[k]} is not {shape} between {X[first[i]]} and {X[second[i]]}"
    report.require("convexity", not wrong.any(), evidence)


def _subgradients(report: Report, problem: Problem, X: Array, values: Array) -> None:
    """A subgradient's slope along a line lies between the slopes on the two sides."""
    if not problem.has_subgradients:
        return
    rng = np.random.default_rng(1)
    noise = 1e-11 * np.median(np.abs(values), axis=0)
    shape = problem.n_values, problem.n_var
    for x, here in zip(X, values, strict=True):
        jacobian = np.asarray(problem.jacobian(given := x.copy()))
        report.require("input", np.array_equal(given, x), "jacobian changed x")
        report.require("subgradient", jacobian.shape == shape, f"jacobian must have shape {shape}")
        if jacobian.shape != shape:
            return
        direction = _lengths(problem) * rng.normal(size=len(x))
        direction[1e-3 * np.abs(direction) > np.minimum(x - problem.lower, problem.upper - x)] = 0
        fits = []
        for step in np.outer([1e-3, 1e-6], direction):  # unless it is convex, any one will do
            behind, ahead = evaluate(problem, np.array([x - step, x + step]))
            sides = np.array([here - behind, ahead - here])
            claimed = jacobian @ step
            rounding = 1e-13 * (np.abs(here) + np.abs(jacobian) @ np.abs(x))
            slack = noise + 1e-4 * np.abs(sides).max(axis=0) + rounding
            beyond = (claimed < sides.min(axis=0) - slack) | (claimed > sides.max(axis=0) + slack)
            fits.append(~beyond)
        right = np.all(fits, axis=0) if problem.convex else np.any(fits, axis=0)
        evidence = f"jacobian gives no slope of {problem.value_names[right.argmin()]} at {x}"
        report.require("subgradient", right.all(), evidence)


def _kernel(report: Report, problem: Problem, X: Array, values: Array) -> None:
    if type(problem).kernel is Problem.kernel:
        return
    function, data, _ = problem.kernel()
    for x, here in zip(X[1:], values[1:], strict=True):  # at the start there is often a kink
        found, slopes = np.empty(len(here)), np.zeros((len(here), len(x)))
        function(data, x.copy(), found, slopes)
        same = _agree(here, found) and _agree(problem.jacobian(x.copy()).T, slopes.T)
        report.require("kernel", same, f"it differs from evaluate or jacobian at {x}")


def _curvature(report: Report, problem: Problem, X: Array, values: Array) -> None:
    for i in range(problem.n_obj):
        if (C := problem.curvature(i)) is not None:
            sag = (values[1:] + values[:-1]) / 2 - evaluate(problem, (X[1:] + X[:-1]) / 2)
            claimed = np.sum((np.diff(X, axis=0) @ C.T) ** 2, axis=1) / 4
            holds = (claimed <= (sag + _slack(values[1:], values[:-1], values))[:, i]).all()
            report.require("curvature", holds, f"{problem.value_names[i]} bends less than it says")


def _bounds(report: Report, problem: Problem, X: Array, values: Array) -> None:
    """No feasible point may lie below a lower bound, or beat an end."""
    ends = {i: x for i in range(problem.n_obj) if (x := problem.end_point(i)) is not None}
    has_box = type(problem).box is not Problem.box
    if not (ends or problem.has_lower_bounds or has_box):
        return
    front = solve(problem, points=8, max_evaluations=None if problem.convex else 2000)
    F = np.vstack([_feasible(problem, values), front.F * problem.signs])
    slack = 10 * TOLERANCE * spans(front.F) if len(front) else 0.0
    if has_box:
        (lower, upper), room = problem.box(), 1e-4 * _lengths(problem)
        inside = ((lower - room <= front.X) & (upper + room >= front.X)).all()
        report.require("box", inside, "a point of the front is outside it")
    for i, x in ends.items():
        value = evaluate(problem, x[None])[0, i]
        least = (F + slack)[:, i].min(initial=np.inf)
        evidence = f"end_point({i}) has {value:.9g}, but {least:.9g} is feasible"
        report.require("end points", value <= least, evidence)
    if problem.has_lower_bounds:
        _lower_bounds(report, problem, front, F + slack)


def _lower_bounds(report: Report, problem: Problem, front: Front, feasible: Array) -> None:
    members = front.members[np.flatnonzero(front.members.weights.any(axis=1))]
    if len(members) == 0:
        return
    rng = np.random.default_rng(2)
    caps = np.full(members.f.shape, np.inf)
    claims: list[Array | None] = [front.guarantee.planes]
    for rows in (np.arange(len(members)), rng.permutation(len(members))):  # also for poor answers
        X, f = members.x[rows], members.f[rows] * problem.signs
        claims.append(problem.lower_bounds(members.weights, caps, X, f, None))
    for *w, least in chain.from_iterable(planes for planes in claims if planes is not None):
        reached = (feasible @ w).min()
        evidence = f"it claims that {np.array(w)}·F >= {least:.9g}, but {reached:.9g} is feasible"
        report.require("lower bound", not least > reached, evidence)


def _reference(report: Report, problem: Problem, X: Array, values: Array) -> None:
    """No feasible design may beat one of its points by far. Random ones are seldom near enough."""
    if (given := problem.reference_front()) is None or isinstance(given, ReferenceFront):
        return
    front = np.asarray(given, float)
    F = _feasible(problem, values)
    with suppress(Refusal):
        F = np.vstack([F, solve(problem, points=20, max_evaluations=SEARCH).F * problem.signs])
    if len(F) == 0:
        return
    leads = ((front - F[:, None]) / spans(front)).min(axis=2)
    i, j = np.unravel_index(leads.argmax(), leads.shape)
    evidence = (
        f"the feasible {F[i]} beats its point {front[j]}; "
        "keep the objectives' order, and negate one that is maximized"
    )
    report.require("reference front", leads[i, j] <= 0.01, evidence)


def _feasible(problem: Problem, values: Array) -> Array:
    """The objectives of the feasible samples. None meets an equality."""
    F, constraints = np.split(values, [problem.n_obj], axis=1)
    return np.asarray(F[(constraints <= 0).all(axis=1) & (problem.n_eq_constr == 0)])


def _agree(a: Array, b: Array) -> bool:
    sizes = np.abs(np.where(np.isfinite(a), a, 0))
    slack = TOLERANCE * (sizes + 1e-3 * sizes.max(axis=0))
    return np.shape(b) == a.shape and bool(np.isclose(a, b, 0, slack, equal_nan=True).all())


def _slack(a: Array, b: Array, values: Array) -> Array:
    return np.asarray(1e-9 * (np.abs(a) + np.abs(b) + np.median(np.abs(values), axis=0)))
