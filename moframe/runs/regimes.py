"""The kinds of run. A regime says how answers are proved, which points are candidates for the
front, which of those are kept, and what is guaranteed of them.

    Convex      supporting hyperplanes bound the front from below
    Global      a global solver's bounds prove zones empty, and the rest encloses the front
    Searched    nothing is proved, unless every design has been evaluated
    Unthinned   the same, with every non-dominated design
    Given       the user's own subproblems, each with the proof that its problem allows
    Noisy       a model's estimates stand for the values, and limits hold with a confidence

Where a step of a proof cannot be finished, the claim gets weaker.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moframe.checks.checker import Checker
from moframe.checks.proofs import Proofs
from moframe.evaluation.budget import Exhausted
from moframe.evaluation.evaluator import Evaluator
from moframe.evaluation.outcomes import key_of
from moframe.fronts.dominance import exactly_non_dominated, non_dominated, undominated_by
from moframe.fronts.enclosure import Enclosure
from moframe.fronts.indicators import spans
from moframe.fronts.point import Point, Points
from moframe.fronts.records import Guarantee
from moframe.fronts.sandwich import refuted
from moframe.fronts.thinning import thin
from moframe.problems import tolerances
from moframe.problems.base import Problem
from moframe.problems.region import Region
from moframe.problems.subproblem import Subproblems
from moframe.runs.archive import Archive
from moframe.runs.estimates import CONFIDENCE, MARGIN, Estimates
from moframe.runs.noise import is_exact, replicates_of
from moframe.solvers.base import Solutions, Status
from moframe.solvers.population import Population
from moframe.support.inputs import Array

STOPPED = "the run was stopped"
FLAGRANT = 1e-2  # of the ranges: no rounding puts a point so far below a proved bound


@dataclass(slots=True)
class Unfinished:
    """The work that a strategy has under way."""

    answers: list[Points] = field(default_factory=list)
    """Those that it has had since it last yielded."""
    pending: Subproblems | None = None
    """The first of these is being solved."""
    position: int = 0
    """In the history, at which that solve began."""


class Selection(NamedTuple):
    """Indices of the non-dominated candidates."""

    members: NDArray[np.intp]
    outside: NDArray[np.intp]
    """Of the region."""
    thinned: bool
    """Whether there were more than the front may have."""


class Regime:
    """What all share. By itself it proves nothing."""

    def __init__(
        self,
        problem: Problem,
        evaluator: Evaluator,
        proofs: Proofs,
        region: Region | None,
        most_points: int,
    ) -> None:
        self.problem = problem
        self.evaluator = evaluator
        self.proofs = proofs
        self.region = region
        self.most_points = most_points
        self.checker = Checker(problem, evaluator)
        self.remarks: list[str] = []

    @cached_property
    def archive(self) -> Archive:
        return Archive(self.checker, self.evaluator.history, self.region, self.most_points)

    def warn(self, remark: str) -> None:
        if remark not in self.remarks:
            self.remarks.append(remark)

    def check(self, batch: Subproblems, answers: Solutions, *, prove: bool = True) -> Points:
        return self.checker.check(batch, answers, self.proofs.prove if prove else None)

    def candidates(self, yielded: list[Points], unfinished: Unfinished | None) -> list[Points]:
        """The answers to subproblems, or if there are none the best of all designs."""
        if unfinished is None:
            return yielded or self._from_archive()
        return yielded + unfinished.answers + self._best_of(unfinished) or self._from_archive()

    def select(self, points: Points, ranges: Array | None) -> Selection:
        """`ranges` are those between the ends, if they have been found."""
        found = self._non_dominated(points, ranges)
        inside, outside = found, found[:0]
        if self.region and len(found):
            belongs = self._in_region(self.region, points[found], ranges)
            inside, outside = found[belongs], found[~belongs]
        if len(inside) <= self.most_points:
            return Selection(inside, outside, thinned=False)
        return Selection(inside[np.sort(self._thinned(points.f[inside]))], outside, thinned=True)

    def guarantee(
        self, points: Points, selection: Selection, ranges: Array | None
    ) -> tuple[Points, Guarantee]:
        """The points, less any claim that the front as a whole refutes, and the front's claims."""
        return points, Guarantee(ranges=ranges, planes=self.proofs.planes)

    def judged_designs(self) -> Population:
        """All designs with the values by which they are judged, to tell why none is feasible."""
        return Population(*self.evaluator.history.since(0))

    def beside_region(self, points: Points, selection: Selection) -> Array:
        """The objectives of feasible designs, to tell the user why the region has none."""
        return points.f[selection.outside]

    def below_floors(self, F: Array, ranges: Array | None) -> NDArray[np.bool_]:
        """Whether each objective is better than the region allows, by more than a solve's error."""
        if self.region is None:
            return np.zeros(F.shape, bool)
        problem = self.problem
        if ranges is None:
            ranges = np.zeros(problem.n_obj)
        is_fine = (problem.objective_steps > 0) | tolerances.blurred(problem, ranges)
        scales = np.where(is_fine, problem.objective_grains, ranges)
        return self.region.below_floors(F, tolerances.RESOLUTION * scales)

    def _non_dominated(self, points: Points, ranges: Array | None) -> NDArray[np.intp]:
        return non_dominated(points)

    def _in_region(self, region: Region, points: Points, ranges: Array | None) -> NDArray[np.bool_]:
        checked = points.caps <= region.caps  # with the tolerance of a subproblem's caps
        above_caps = (region.violations(points.f) > 0) & ~checked
        return np.asarray(~(above_caps | self.below_floors(points.f, ranges)).any(axis=1))

    def _thinned(self, F: Array) -> NDArray[np.intp]:
        return thin(F, self.most_points)

    def _from_archive(self, only_earlier: bool = False) -> list[Points]:
        among = self.evaluator.earlier if only_earlier else None
        (X, values), remarks = self.archive.front(self.most_points, among)
        if len(X) == 0:
            return []
        for remark in remarks:
            self.warn(remark)
        return [self.checker.check_designs(X, values)]

    def _best_of(self, unfinished: Unfinished) -> list[Points]:
        """The best feasible design of the solve that was cut short, if it had one."""
        if unfinished.pending is None:
            return []
        best = self._best_evaluated(unfinished.pending[:1], unfinished.position, cut_short=True)
        return [best] if best.feasible.all() else []

    def _feasible(self, position: int = 0, *, probes: bool = False) -> Population:
        """The designs since a position in the history, and those that the checker has passed."""
        X, values = self.evaluator.history.since(position, probes)
        rows = tolerances.strictly_feasible(self.problem, X, values)
        return Population.join([Population(X[rows], values[rows]), *self.checker.forgiven])

    def _best_evaluated(self, batch: Subproblems, position: int, *, cut_short: bool) -> Points:
        """For each subproblem, of the designs since a position in the history."""
        return self._best_among(batch, self._feasible(position, probes=True), cut_short=cut_short)

    def _best_among(
        self,
        batch: Subproblems,
        designs: Population,
        margins: Array | float = 0.0,
        *,
        cut_short: bool,
    ) -> Points:
        """For each subproblem, of the designs that are under its caps by their margins."""
        problem, checker, (X, values) = self.problem, self.checker, designs
        F = values[:, : problem.n_obj]
        answers = Solutions(np.full((len(batch), problem.n_var), np.nan))
        found = np.full((len(batch), problem.n_values), np.nan)
        for i, subproblem in enumerate(batch):
            over_caps = tolerances.exceeds(F + margins - subproblem.caps, subproblem.caps)
            if len(rows := np.flatnonzero(~over_caps.any(axis=1))) == 0:
                reason = f"none of {self.evaluator.budget.spent:,} evaluations met all limits"
                answers.unsolved[i] = Status.INFEASIBLE, reason
                continue
            scalarized = (F[rows] @ subproblem.W.T + subproblem.c).max(axis=1)
            best = rows[np.lexsort([*F[rows].T, scalarized])[0]]  # of ties, one not dominated
            answers.X[i], found[i] = X[best], values[best]
            if cut_short:
                answers.unsolved[i] = Status.LIMIT, STOPPED
        return checker.check(batch, answers, values=found)


class Convex(Regime):
    def _non_dominated(self, points: Points, ranges: Array | None) -> NDArray[np.intp]:
        return non_dominated(points, ranges)

    def guarantee(
        self, points: Points, selection: Selection, ranges: Array | None
    ) -> tuple[Points, Guarantee]:
        """One refuted proof spoils them all."""
        planes, F = self.proofs.planes, points.f[selection.members]
        if ranges is None or not refuted(planes, F, ranges).any():
            return points, Guarantee(ranges=ranges, planes=planes)
        if refuted(planes, F, ranges, FLAGRANT).any():
            self.warn(
                "A point lies below a bound that was proved for another, so nothing is proved: "
                "the problem is not convex, or a gradient or a lower bound is wrong."
            )
        return points.unproved(), Guarantee(ranges=ranges)


class Global(Regime):
    @cached_property
    def _answers(self) -> list[Points]:
        return []

    def check(self, batch: Subproblems, answers: Solutions, *, prove: bool = True) -> Points:
        self._answers.append(points := super().check(batch, answers, prove=prove))
        return points

    def candidates(self, yielded: list[Points], unfinished: Unfinished | None) -> list[Points]:
        """After a stop every feasible answer counts, though its tie may not have been broken."""
        if unfinished is None:
            return super().candidates(yielded, None)
        seen = {f.tobytes() for table in yielded for f in table.f[table.feasible]}
        # Those from before the caps were tightened would seem to refute the later proofs.
        imposed = inf if self.proofs.imposed is None else self.proofs.imposed
        answers = (point for table in self._answers for point in table if point.feasible)
        feasible = (p for p in answers if (p.caps <= imposed).all() or (p.f <= imposed).all())
        # Of the answers to one subproblem, the last has had the most time.
        latest = {_question_of(point): point for point in feasible}
        incumbents = {
            point.f.tobytes(): self.checker.amend(point, shortcoming=STOPPED)
            for point in sorted(latest.values(), key=_looseness, reverse=True)
            if point.f.tobytes() not in seen
        }
        tables = [Points.of(list(incumbents.values()))] if incumbents else []
        return super().candidates(yielded, replace(unfinished, answers=tables))

    def guarantee(
        self, points: Points, selection: Selection, ranges: Array | None
    ) -> tuple[Points, Guarantee]:
        F = points.f[np.append(selection.members, selection.outside)]
        if (imposed := self.proofs.imposed) is not None:  # no proof speaks of points beyond those
            F = F[(imposed >= F).all(axis=1) | (np.arange(len(F)) < len(selection.members))]
        if len(F) == 0 or self.problem.n_obj > Enclosure.MOST_OBJECTIVES:
            return points, Guarantee(ranges=ranges)
        if ranges is None and len(F) > 1:  # the ends are not proved yet
            ranges = spans(F)
        enclosure = Enclosure(self.problem, spans(F) if ranges is None else ranges)
        enclosure.add_empty_zones(self.proofs.empty_zones)
        enclosure.add_facets(self.proofs.facets)
        for f in F:
            enclosure.add_point(f)
        if enclosure.refuted:
            self.warn("The solver has found a point that it had ruled out, so nothing is proved.")
            return points.unproved(), Guarantee(ranges=ranges)
        if (
            enclosure.complete
            and (blurred := tolerances.blurred(self.problem, enclosure.ranges)).any()
        ):
            self.warn(
                f"{self.problem.objective_names[blurred.argmax()]} can move by less than "
                f"{tolerances.RESOLUTION:g} of its range, which no solver tells apart, so the "
                "front is not proved complete; round its coefficients, or scale down the largest."
            )
            width = None if len(selection.outside) else tolerances.RESOLUTION
            return points, Guarantee(False, enclosure.ranges, enclosure_width=width)
        # The point that matches a missing one may be among those outside the region.
        matched = enclosure.complete or len(selection.outside) == 0
        width = enclosure.error_bound() if ranges is not None and matched else None
        return points, Guarantee(enclosure.complete, ranges, enclosure_width=width)

    def _non_dominated(self, points: Points, ranges: Array | None) -> NDArray[np.intp]:
        if ranges is None:
            rough = non_dominated(points)
            if len(rough) == 0:
                return rough
            ranges = spans(points.f[rough])
        return exactly_non_dominated(points, tolerances.resolution_of(self.problem, ranges))


def _question_of(point: Point) -> bytes:
    """Its subproblem. A design that answers none stands for itself."""
    return (np.r_[point.weights, point.caps] if point.weights.any() else point.f).tobytes()


def _looseness(point: Point) -> float:
    return inf if point.gap is None else point.gap


class Searched(Regime):
    _enumerated = False

    def candidates(self, yielded: list[Points], unfinished: Unfinished | None) -> list[Points]:
        """A strategy that has finished stands by its own points, and any from earlier work."""
        answers = yielded if unfinished is None else yielded + unfinished.answers
        whole = self._enumeration()
        self._enumerated = whole is not None
        if whole is not None:
            return [*answers, self.checker.check_designs(*whole)] if len(whole.X) else answers
        if self.problem.n_eq_constr and self.evaluator.earlier:
            self._check_earlier_work()
        if yielded and unfinished is None:
            return yielded + (self._from_archive(True) if self.evaluator.earlier else [])
        return answers + self._from_archive()

    def guarantee(
        self, points: Points, selection: Selection, ranges: Array | None
    ) -> tuple[Points, Guarantee]:
        """An enumeration proves nothing of a function that may be noisy."""
        if not self._enumerated or selection.thinned:
            return points, Guarantee(ranges=ranges)
        complete = is_exact(self.problem, replicates_of(self.evaluator))
        if not complete and self.evaluator.budget.remaining <= 0:
            self.warn(
                "Every design was evaluated, but no call was left to test for noise, so the front "
                "is not proved complete; allow one more evaluation, or say noisy=False or True."
            )
        return points, Guarantee(complete, ranges)

    def beside_region(self, points: Points, selection: Selection) -> Array:
        return np.vstack(
            [self._feasible().values[:, : self.problem.n_obj], points.f[selection.outside]]
        )

    def _non_dominated(self, points: Points, ranges: Array | None) -> NDArray[np.intp]:
        return exactly_non_dominated(points) if self._enumerated else non_dominated(points)

    def _in_region(self, region: Region, points: Points, ranges: Array | None) -> NDArray[np.bool_]:
        """A design above a floor is merely wasteful if one below the floor dominates it."""
        inside = super()._in_region(region, points, ranges)
        if region.has_floors:
            F = self.archive.F
            inside &= undominated_by(F[self.below_floors(F, ranges).any(axis=1)], points.f)
        return inside

    def _thinned(self, F: Array) -> NDArray[np.intp]:
        return self.archive.choose(F, self.most_points)

    def _enumeration(self) -> Population | None:
        """The true front, if each design of a discrete problem has one outcome, and no failure."""
        problem, history = self.problem, self.evaluator.history
        if not problem.bounded or self.evaluator.failures.count or self.evaluator.presumed:
            return None
        if (size := problem.count_designs()) > history.length:
            return None
        told = replicates_of(self.evaluator)
        if told.disagree or problem.are_designs(told.X).sum() != size:
            return None
        return self._best_of_all()

    def _best_of_all(self) -> Population:
        """Each feasible design that no other one dominates, by however little."""
        from moocore import is_nondominated

        X, values = self._feasible()
        best = is_nondominated(values[:, : self.problem.n_obj]) if len(X) else slice(None)
        return Population(X[best], values[best])

    def _check_earlier_work(self) -> None:
        """Only the checker can say that an equality holds, by the probes that came with it."""
        X, values = self.evaluator.history.since(0)
        excess = tolerances.violations(self.problem, values)
        largest = excess.max(axis=0, initial=0, where=np.isfinite(excess))
        hopeful = np.flatnonzero((excess <= 1e-6 * largest).all(axis=1))
        rows = [i for i in hopeful if key_of(X[i]) in self.evaluator.earlier]
        with suppress(Exhausted):  # the variables' scales may not have been learnt
            self.checker.check_designs(X[rows], values[rows])


class Unthinned(Searched):
    """For `points="all"`: every non-dominated design that has been paid for."""

    def _from_archive(self, only_earlier: bool = False) -> list[Points]:
        best = self._best_of_all()
        return [self.checker.check_designs(*best)] if len(best.X) else []

    def _non_dominated(self, points: Points, ranges: Array | None) -> NDArray[np.intp]:
        return exactly_non_dominated(points)


class Given(Regime):
    """One point for each of the user's subproblems, and no claim about the front between them."""

    def __init__(
        self, problem: Problem, evaluator: Evaluator, proofs: Proofs, subproblems: Subproblems
    ) -> None:
        super().__init__(problem, evaluator, proofs, None, len(subproblems))
        self.subproblems = subproblems

    def candidates(self, yielded: list[Points], unfinished: Unfinished | None) -> list[Points]:
        """On a problem that is searched, a subproblem without an answer has its best design."""
        answers = yielded if unfinished is None else yielded + unfinished.answers
        if not self.evaluator.history.searched or self.problem.algebraic:
            return answers if unfinished is None else answers + self._best_of(unfinished)
        if not (lacking := self.subproblems[sum(map(len, answers)) :]):
            return answers
        solving = unfinished is not None and (unfinished.pending is not None or bool(answers))
        return [*answers, self._best_evaluated(lacking, 0, cut_short=solving)]

    def guarantee(
        self, points: Points, selection: Selection, ranges: Array | None
    ) -> tuple[Points, Guarantee]:
        """A proof by cuts rests on the user's word, which another answer may refute."""
        planes = self.proofs.planes
        F = points.f[points.feasible] if self.problem.proves_by_cuts else points.f[:0]
        if len(F) > 1 and refuted(planes, F, spans(F)).any():
            return points.unproved(), Guarantee()
        return points, Guarantee(planes=planes)


class Noisy(Regime):
    """It takes over from the regime that the run would have without noise, at any moment.

    No single call is believed, and so no point that a strategy has yielded.
    """

    def __init__(self, exact: Regime) -> None:
        super().__init__(
            exact.problem, exact.evaluator, exact.proofs, exact.region, exact.most_points
        )
        self.checker, self.remarks, self._exact = exact.checker, exact.remarks, exact
        self._latest: tuple[int, Estimates] | None = None

    @property
    def estimates(self) -> Estimates:
        history = self.evaluator.history
        if self._latest is None or self._latest[0] < history.length:
            self._latest = history.length, Estimates(self.problem, replicates_of(self.evaluator))
        return self._latest[1]

    def candidates(self, yielded: list[Points], unfinished: Unfinished | None) -> list[Points]:
        if self.evaluator.history.length == 0:
            return []
        estimates = self.estimates
        if isinstance(self._exact, Given):
            rows = estimates.feasible
            designs = Population(estimates.X[rows], estimates.values[rows])
            margins = MARGIN * estimates.errors[rows, : self.problem.n_obj]
            return [self._best_among(self._exact.subproblems, designs, margins, cut_short=False)]
        if len(best := estimates.leaders) == 0:
            return []
        return [self.checker.check_designs(estimates.X[best], estimates.values[best])]

    def guarantee(
        self, points: Points, selection: Selection, ranges: Array | None
    ) -> tuple[Points, Guarantee]:
        errors = np.full(points.f.shape, np.nan)
        if len(found := np.flatnonzero(points.feasible)):
            rows = {key_of(x): i for i, x in enumerate(self.estimates.X)}
            own = [rows[key_of(x)] for x in points.x[found]]
            errors[found] = self.estimates.errors[own, : self.problem.n_obj]
        return points, Guarantee(standard_errors=errors, confidence=CONFIDENCE)

    def judged_designs(self) -> Population:
        """Each limited value with the margin by which it must be kept."""
        if self.evaluator.history.length == 0:
            return super().judged_designs()
        return Population(self.estimates.X, self.estimates.cautious)
