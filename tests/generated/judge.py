"""What a front says, against what is known of its case. Each judgement yields its faults.

A fault reads "kind: particulars". All is compared in plain form, where numbers are about 1.
"""

import re
import traceback
from functools import cached_property

import numpy as np
from scipy.spatial import ConvexHull, QhullError

import moframe as mf
from moframe.testing import check_front

from .models import Table
from .posing import NOISE, is_allowed, outputs
from .trials import carry_out

PROVED = 2e-7  # by which a witness must beat a proof; a solver's duals are good to 1e-7
REACHED = 1e-4  # by which a solve that has ended well may miss its minimum
MOST_SOLVES = 3  # for one judgement of a model that is not a table

NEVER_TRUE = "not convex|without limit|0 or 1|ruled out|unbounded|keeps falling|encountered in"
"""Warnings that no generated case deserves. The last is NumPy's."""


def faults_of(case):
    """The trial, or None if it has crashed, and its faults."""
    try:
        trial = carry_out(case)
    except BaseException as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return None, [f"crash: {error!r} in {place.name}"]
    with np.errstate(all="ignore"):
        seen = Evidence(trial)
        judgements = UNDER_NOISE if "noise" in case.twists else JUDGEMENTS
        return trial, [fault for judgement in judgements for fault in judgement(seen)]


class Evidence:
    """A trial's front in plain form, and the witnesses against it."""

    def __init__(self, trial):
        self.trial, self.case, self.front = trial, trial.case, trial.front
        self.model, self.units, k = trial.case.model, trial.case.units, trial.case.model.n_obj
        self.Z = self.units.z(self.front.X) if len(self.front) else []
        self.values = [self.model.values(z) for z in self.Z]
        rows = [np.full(k, np.nan) if values is None else values[:k] for values in self.values]
        self.F = np.reshape(rows, (-1, k))
        self.floors, self.caps = self.case.floors + np.zeros(k), self.case.caps + np.zeros(k)
        self.has_floor = np.isfinite(self.floors).any()
        self.searched = "searched" in self.case.tags
        self.finished = not trial.stopped
        self.rng = self.case.stream("judge")

    @cached_property
    def witnesses(self):
        """A search answers for the designs that it has seen, and a solver for all."""
        if not self.searched or (self.model.whole.all() and self.finished):
            return self.model.answers
        earlier = self.trial.earlier.calls if self.trial.earlier else []
        rows = zip(self.case.known, self.case.options.get("known", []), strict=True)
        told = [z for z, row in rows if "f1" in row]
        return Table(self.model, [*told, *earlier, *self.trial.calls], exhaustive=False)

    @cached_property
    def pareto(self):
        """Of a table, the non-dominated rows within the region."""
        F = self.witnesses.pareto
        return F[((self.floors <= F) & (self.caps >= F)).all(axis=1)]

    @cached_property
    def region_caps(self):
        """Caps that leave just the region's part of the front, or None if there are no such."""
        if not self.has_floor:
            return self.caps
        if self.model.n_obj > 2 or "convex" not in self.case.tags:
            return None
        j = self.floors.argmax()  # on a convex curve, a floor of one is a cap of the other
        side = self.witnesses.best(
            np.eye(2)[1 - j], np.where(np.arange(2) == j, self.floors, np.inf)
        )
        return side and np.minimum(self.caps, np.where(np.arange(2) == j, np.inf, side[1]))

    def best_in_region(self, weights):
        """The objectives of a witness that the region's front must match, or None."""
        if isinstance(self.witnesses, Table):
            return min(self.pareto, key=lambda f: f @ weights, default=None)
        if self.region_caps is None:
            return None
        near = self.Z[(self.F @ weights).argmin()] if len(self.F) else None
        found = self.witnesses.best(weights, self.region_caps, near)
        return found and found[1]

    def some(self, rows):
        rows = list(rows)
        if isinstance(self.witnesses, Table) or len(rows) <= MOST_SOLVES:
            return rows
        return [rows[i] for i in self.rng.choice(len(rows), MOST_SOLVES, replace=False)]


def by_itself(seen):
    try:
        check_front(seen.trial.problem, seen.front)
    except AssertionError as fault:
        yield f"check_front, {fault}"


def designs(seen):
    """Against the plain form, so that a wrong reading of the model shows too."""
    slack = 0 if seen.model.whole.all() else 1e-5
    shown = seen.units.unshown(seen.front.F) if len(seen.front) else []
    for i, (z, values) in enumerate(zip(seen.Z, seen.values, strict=True)):
        outside = np.maximum(seen.model.lower - z, z - seen.model.upper).max()
        if values is None or max(seen.model.violation(values), outside) > slack:
            yield f"infeasible: point {i} has z = {z} and the values {values}"
        elif not np.allclose(shown[i], seen.F[i], rtol=1e-9, atol=1e-6):
            yield f"values: point {i} shows {shown[i]} for {seen.F[i]}"
        elif np.maximum(seen.floors - seen.F[i], seen.F[i] - seen.caps).max() > slack:
            yield f"region: point {i}, {seen.F[i]}, is outside"


def dominance(seen):
    """No witness is clearly better than a point, unless its solve has not ended well."""
    if seen.searched:
        for i, f in enumerate(seen.F):
            rivals = seen.witnesses.F
            better = rivals[(rivals <= f).all(axis=1) & (rivals < f - 1e-5).any(axis=1)]
            yield from (f"dominated: point {i}, {f}, by {rival}" for rival in better[:1])
    elif seen.finished and len(seen.F) and "gap" not in seen.case.twists:
        for i in seen.some(np.flatnonzero(seen.front.members.status != "limit")):
            f, found = seen.F[i], seen.witnesses.best(np.ones(len(seen.caps)), seen.F[i], seen.Z[i])
            if found and (f - found[1]).max() > REACHED**0.5:  # at a smooth end, a square root
                yield f"dominated: point {i}, {f}, by {found[1]}"


def gaps(seen):
    """A gap holds for the point's own subproblem, and `optimal` means that it is small."""
    members, k = seen.front.members, seen.model.n_obj
    for i in seen.some(np.flatnonzero(members.gap < np.inf) if len(seen.F) else []):
        weights = members.weights[i] * seen.units.units[:k]
        if not weights.any():
            continue
        allowed = seen.case.options.get("gap", np.inf)
        if seen.finished and allowed < np.inf and not may_be_maximum(seen):
            value = abs(members.weights[i] @ (members.f[i] * seen.front.signs))
            if members.gap[i] > allowed * value + PROVED * weights.sum():
                yield f"gap: point {i} has {members.gap[i]:.3g}, for {allowed} of {value:.3g}"
        gap, weights = members.gap[i] / weights.sum(), weights / weights.sum()
        sizes = np.abs(seen.F + seen.units.offsets[:k]).max(axis=0) + 100
        if members.status[i] == "optimal" and gap > 1e-8 * weights @ sizes:
            yield f"optimal: point {i} has a gap of {gap:.3g}"
        caps = np.minimum(seen.units.unshown(members.caps[i]), seen.caps)
        if may_be_maximum(seen) and np.count_nonzero(weights) > 1:
            # A design that is better by d in every objective lowers each row by d × its weights.
            caps = np.minimum(caps, seen.F[i] - gap / weights[weights > 0].min()) - 10 * PROVED
            gap = 0
        found = seen.witnesses.best(weights, caps - 1e-9, seen.Z[i])
        if found and (gain := weights @ (seen.F[i] - found[1])) > gap + PROVED:
            yield f"gap: point {i}, {seen.F[i]}, claims {gap:.3g}, but {found[1]} gains {gain:.3g}"


def may_be_maximum(seen):
    """Whether the subproblems may be Chebyshev's, of which a point shows only the weights."""
    if name := seen.trial.options.get("scalarization"):
        return name == "chebyshev"
    return "convex" not in seen.case.tags or (seen.has_floor and seen.model.n_obj > 2)


def error_bound(seen):
    bound, k = seen.front.error_bound, seen.model.n_obj
    tol = seen.trial.options.get("tol")
    promised = tol and seen.finished and not seen.trial.warnings and len(seen.F) > 1
    if promised and (bound is None or bound > tol):
        yield f"tol: the error bound is {bound}, without a warning"
    if bound is None or len(seen.F) == 0:
        return
    ranges = seen.front.ranges / seen.units.units[:k]
    reach = seen.F - bound * ranges - PROVED
    if "convex" in seen.case.tags:  # a mix matches each point if no weights tell them apart
        for weights in seen.some(normals(seen.F / ranges) / ranges):
            f = seen.best_in_region(weights)
            if f is not None and f @ weights < (reach @ weights).min():
                yield f"error bound: {f} is farther than {bound:.3g} from the hull"
    else:
        for f in sample_of_front(seen):
            if not (reach <= f).all(axis=1).any():
                yield f"error bound: {f} is farther than {bound:.3g} from every point"


def normals(F):
    """Of the facets of all that the rows' hull dominates."""
    k = F.shape[1]
    F = F - F.min(axis=0)
    try:
        hull = ConvexHull(np.vstack([F, *(F + 10 * step for step in np.eye(k))]))
    except QhullError:
        return np.eye(k)
    inward = -hull.equations[:, :k].round(12)
    return np.unique(inward[(inward >= 0).all(axis=1)], axis=0)


def sample_of_front(seen):
    """Witnesses of a nonconvex front: all, or the best under some random caps."""
    if isinstance(seen.witnesses, Table):
        return seen.pareto
    if seen.has_floor or not seen.witnesses.ends:
        return []
    ends, k = np.array([f for _, f in seen.witnesses.ends]), seen.model.n_obj
    caps = np.minimum(seen.caps, seen.rng.uniform(ends.min(axis=0), ends.max(axis=0), (3, k)))
    caps[:, 0] = seen.caps[0]
    found = [seen.witnesses.best(np.eye(k)[0] + 1e-3, row) for row in caps]
    return [answer[1] for answer in found if answer]


def completeness(seen):
    if seen.front.complete:
        if seen.searched and not seen.model.whole.all():
            yield "complete: a continuous search cannot know that"
            return
        seen.witnesses = seen.model.answers
        vars(seen).pop("pareto", None)
        slack = 0 if seen.model.whole.all() else 1e-5
        for f in sample_of_front(seen):
            if not (f + slack >= seen.F).all(axis=1).any():
                yield f"complete: {f} is missing"
    elif seen.model.whole.all() and seen.finished and not seen.case.given:
        asked = seen.trial.options.get("points", 0)
        fits = asked == "all" or 0 < len(seen.pareto) < asked
        fits = fits and "gap" not in seen.case.twists
        if seen.searched and seen.case.known:  # no known design is repeated to test for noise
            own = (outputs(seen.model, seen.units, z) for z in seen.trial.calls)
            fits = fits and any(len(row or ()) == seen.model.n_columns for row in own)
        if fits and len(seen.pareto) and not seen.front.failures:
            yield f"not complete: with {len(seen.F)} of {len(seen.pareto)} points"


def ends(seen):
    """Each objective gets as low as a witness shows that it can."""
    unmet_equality = seen.searched and seen.model.n_equalities and not seen.model.whole.all()
    if seen.case.given or unmet_equality or not (seen.finished or seen.searched):
        return
    if "gap" in seen.case.twists:  # then `gaps` and `error_bound` judge them
        return
    for j, weights in enumerate(np.eye(seen.model.n_obj)):
        f = seen.best_in_region(weights)
        if f is None or f.max() > 1e5:  # a penalty may be left out
            continue
        if len(seen.F) == 0:
            yield f"empty: {f} is feasible"
            return
        if (least := seen.F[:, j].min()) > f[j] + REACHED:
            yield f"end: objective {j + 1} stops at {least:.6g}, but reaches {f[j]:.6g}"


def given_parameters(seen):
    """Each given subproblem is solved as it was given."""
    case = seen.case
    if not (case.given and seen.finished) or "gap" in case.twists:
        return
    for row in case.bounds if case.weights is None else case.weights:
        weights, caps = (
            (np.isinf(row) * 1.0, row) if case.weights is None else (row / row.sum(), np.inf)
        )
        if found := seen.witnesses.best(weights, caps):
            ours = seen.F[(caps + 1e-5 >= seen.F).all(axis=1)] @ weights
            if ours.min(initial=np.inf) > found[1] @ weights + REACHED:
                yield f"given: for {row}, {found[1]} beats every point"


def possible_calls(seen):
    for z in seen.trial.calls:
        if not is_allowed(seen.model, z):
            yield f"impossible: {z} was tried"


def all_paid(seen):
    """A search for all points loses none that it has seen."""
    if (
        seen.searched
        and seen.trial.options.get("points") == "all"
        and "jobs" not in seen.case.twists
    ):
        for f in seen.pareto:
            if not (f + 1e-9 >= seen.F).all(axis=1).any():
                yield f"all: {f} is missing"


def budgets(seen):
    trial, front = seen.trial, seen.front
    most = trial.options.get("max_evaluations", np.inf)
    stored = trial.earlier.front.evaluations if trial.earlier else 0
    if not seen.case.asks and max(len(trial.calls), front.evaluations) > max(most, stored):
        yield f"budget: {len(trial.calls)} calls and {front.evaluations} evaluations, for {most}"
    if len(trial.calls) > front.evaluations:
        yield f"budget: {len(trial.calls)} calls count as {front.evaluations} evaluations"
    if isinstance(points := trial.options.get("points"), int) and len(front) > points:
        yield f"budget: {len(front)} points, for {points}"
    way, last = seen.case.stop or (None, 0)
    if way in ("time_limit", "interrupt") and len(trial.calls) > last:
        yield f"budget: {len(trial.calls)} calls, for a stop at call {last}"


def ending(seen):
    """It names what has stopped the run. Only a search may spend its budget and be whole."""
    trial, front = seen.trial, seen.front
    way = seen.case.stop[0] if seen.case.stop and trial.stopped else None
    possible = {"finished", way} if way != "interrupt" else {way}
    if "max_evaluations" in trial.options:
        possible.add("max_evaluations")
    if front.failures and not len(front):
        possible.add("error")
    if front.ending not in possible:
        yield f"ending: {front.ending}, and not one of {possible}"
    may_be_whole = front.complete or (seen.searched and front.ending == "max_evaluations")
    if front.partial == (front.ending == "finished") and not (may_be_whole and not front.partial):
        yield f"ending: {front.ending}, but partial is {front.partial}"
    if front.ending == "interrupt" and front.partial and not trial.warnings:
        yield "ending: Ctrl-C has given no warning"


def resumption(seen):
    """The same call on the same journal repeats no evaluation, and gives the same front."""
    if seen.case.earlier == {}:
        if seen.trial.calls and seen.trial.earlier.front.failures == 0:
            yield f"journal: the same run has made {len(seen.trial.calls)} new calls"
        if not np.array_equal(seen.front.F, seen.trial.earlier.front.F):
            yield "journal: the same run has given another front"


def union(seen):
    if len(seen.front) and len(merged := mf.merge(seen.front, seen.front)) != len(seen.front):
        yield f"merge: with itself, a front of {len(seen.front)} points has {len(merged)}"


def warnings(seen):
    for text in seen.trial.warnings:
        if re.search(NEVER_TRUE, text) or not deserved(seen, text):
            yield f"warning: {text.splitlines()[0]}"
    planned_error = seen.case.stop and seen.case.stop[0] == "error"
    if not (len(seen.front) or seen.trial.warnings or seen.trial.stopped or planned_error):
        yield "silence: the front is empty"


def deserved(seen, text):
    trouble = seen.model.traits.get("trouble")
    if "counted as infeasible" in text:
        return trouble == "failure"
    if "for a penalty" in text:
        return trouble == "penalty"
    if len(seen.front) == 0 or seen.trial.stopped:  # `ends` judges whether it should be empty
        return True
    if seen.case.bounds is not None and "infeasible" in text:
        return any(
            seen.witnesses.best(np.isinf(caps) * 1.0, caps) is None for caps in seen.case.bounds
        )
    return False


def estimates(seen):
    """A few calls leave the errors themselves in doubt, so only gross faults count."""
    front, k = seen.front, seen.model.n_obj
    if len(front) == 0:
        return
    if front.standard_errors is None:
        yield "noise: the front has no standard errors"
        return
    try:
        check_front(seen.trial.problem, front, evaluate=False)
    except AssertionError as fault:
        yield str(fault)
    errors = front.standard_errors / seen.units.units[:k]
    if (np.abs(seen.units.unshown(front.F) - seen.F) > 5 * np.hypot(errors, NOISE)).any():
        yield f"noise: {seen.units.unshown(front.F)} ± {errors} for {seen.F}"
    for z, values in zip(seen.Z, seen.values, strict=True):
        if values is None or (values[k:] > 4 * NOISE).any():
            yield f"noise: {z} gives {values}"


UNDER_NOISE = [estimates, possible_calls]
JUDGEMENTS = [
    by_itself,
    designs,
    dominance,
    gaps,
    error_bound,
    ends,
    given_parameters,
    completeness,
    possible_calls,
    all_paid,
    budgets,
    ending,
    resumption,
    union,
    warnings,
]
