"""The record of a run: what its strategy has yielded, and from that the front at any moment."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moframe.errors import MoframeError
from moframe.fronts.dominance import exactly_non_dominated, non_dominated, resolution_of
from moframe.fronts.enclosure import Enclosure
from moframe.fronts.front import Front
from moframe.fronts.indicators import spans
from moframe.fronts.limits import MOST_LIMITS, Limits, limits_of
from moframe.fronts.point import Point, Points
from moframe.fronts.sandwich import refuted
from moframe.fronts.thinning import thin
from moframe.runs.enumeration import whole_front
from moframe.runs.membership import beaten_from_outside, in_region, remark_on_empty_region
from moframe.runs.poles import remark_on_pole
from moframe.runs.run import Run
from moframe.solvers.base import Status
from moframe.solvers.population import Population
from moframe.strategies.base import Corners
from moframe.strategies.ends import Ends
from moframe.support.inputs import Array

FLAGRANT = 1e-2  # of the ranges: no rounding puts a point so far below a proved bound


class Record:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._findings: list[Point | Points] = []
        self._ends: Ends | None = None
        self._count, self._corners = 0, list[int]()
        self._places: dict[int, int] = {}
        """Of each finding among all points, by its identity."""
        self._enclosed = run.plan.solves_globally and not run.problem.convex
        """Whether the proofs are empty zones, and not supporting hyperplanes."""

    def add(self, finding: object) -> int:
        """Returns the number of its points."""
        if isinstance(finding, Population):  # its values are the solver's word, and not taken
            X = np.array(finding.X, dtype=float)
            finding = self._run.checker.check_designs(X) if len(X) else self._nothing()
        if not isinstance(finding, Ends | Corners | Point | Points):
            kind = type(finding).__name__
            raise MoframeError(
                f"A strategy must yield a Point, Points, Ends, Corners or a Population, "
                f"not a {kind}."
            )
        parts = finding.points if isinstance(finding, Ends | Corners) else finding
        marked = isinstance(finding, Corners) or (isinstance(finding, Ends) and finding.are_corners)
        before = self._count
        for part in [parts] if isinstance(parts, Point | Points) else parts:
            size = len(part) if isinstance(part, Points) else 1
            first = (
                self._places.get(id(part), self._count)
                if isinstance(finding, Corners)
                else self._count
            )
            if first == self._count and size:
                self._findings.append(vouched := self._run.checker.vouch(part))
                self._places[id(vouched)], self._count = first, first + size
            self._corners += range(first, first + size * marked)
        if isinstance(finding, Ends):
            self._ends = finding
            if finding.pole is not None:
                self._run.warn(remark_on_pole(self._run.problem, finding.pole))
        self._run.unreported.clear()
        return self._count - before

    def front(self, solver: str, *, stopped: bool, cut_short: bool, partial: bool) -> Front:
        """It evaluates nothing.

        A strategy that did not return was `stopped`, and `cut_short` unless it meant to spend all.
        """
        run, problem, evaluator = self._run, self._run.problem, self._run.evaluator
        attempts = self._tables() + self._under_way() * stopped
        whole = None if run.plan.parameters is not None else whole_front(problem, evaluator)
        if whole is None:
            tables = attempts + self._unclaimed(attempts, stopped)
        else:
            whole = Population(*(rows[~beaten_from_outside(run, whole.values)] for rows in whole))
            tables = attempts + [run.checker.check_designs(*whole)] * (len(whole.X) > 0)
            partial = cut_short = False
        if not tables and not cut_short:
            tables = attempts = [run.checker.failure(Status.INFEASIBLE, self._why_nothing())]
        points = Points.join(tables or [self._nothing()])
        count = sum(map(len, attempts))
        tried = points if count == len(points) else points[:count]
        none_feasible = run.plan.region is not None and (tried.status == Status.INFEASIBLE).all()
        if not (missed := none_feasible and not self._undefined()):
            self._remark_on_unsolved(tried, solver)

        found = self._non_dominated(points)
        inside = in_region(run, points.f[found])
        members, left_out = self._thinned(points, found[inside]), found[~inside]
        if run.plan.region and len(points) and not len(members) and (len(found) or missed):
            run.warn(remark_on_empty_region(run, points.f[found]))
        ranges = None if not self._ends or self._ends.ranges is None else self._ends.ranges.copy()
        planes = run.planes if ranges is None else self._planes(points.f[members], ranges)
        if ranges is not None and len(planes) < len(run.planes):
            flagrant = refuted(run.planes, points.f[members], ranges, FLAGRANT).any()
            points = self._unproved(points) if flagrant else points
        complete, width = whole is not None and len(members) == len(whole.X), None
        if enclosure := self._enclosure(points.f[np.append(members, left_out)]):
            complete |= enclosure.complete
            unmatched = (
                len(left_out) and not complete
            )  # the match of a missing point may be left out
            width = None if ranges is None or unmatched else enclosure.error_bound()
            partial &= not complete
        if min(problem.signs.tolist()) < 0:
            F, caps = points.f * problem.signs + 0.0, points.caps * problem.signs  # no −0
            points = replace(points, f=F, caps=caps)
        front = Front(
            points, problem.objective_names, problem.variable_names, solver,
            order=members[:: int(problem.signs[0])], signs=problem.signs, ranges=ranges,
            planes=planes, evaluations=run.spent, failures=evaluator.failures.count,
            partial=partial, complete=complete, choice_labels=problem.choice_labels,
            enclosure_width=width, corner_points=self._corners,
            limits=self._limits(points), weights_are_normals=run.plan.linear and problem.convex,
            within=run.plan.region.by_name(problem) if run.plan.region else None,
        )  # fmt: skip
        self._remark_on_shortfall(front)
        self._remark_on_indicators()
        front.remarks = tuple(run.remarks)
        return front

    def _nothing(self) -> Points:
        return self._run.checker.check_designs(np.empty((0, self._run.problem.n_var)))

    def _why_nothing(self) -> str:
        run = self._run
        if name := self._undefined():
            return f"{name} was unset, NaN or infinite in all {run.spent:,} evaluations"
        wanted = "on the front within the region" if run.plan.region else "feasible"
        return f"none of {run.spent:,} evaluations was {wanted}"

    def _undefined(self) -> str | None:
        """The name of an objective or a constraint that has never had a value."""
        defined = np.isfinite(self._run.history()[0].values)
        if len(defined) == 0 or defined.any(axis=0).all():
            return None
        return self._run.problem.value_names[defined.any(axis=0).argmin()]

    def _tables(self) -> list[Points]:
        tables: list[Points] = []
        for kind, group in groupby(self._findings, type):
            alike: list[Any] = list(group)
            tables += alike if kind is Points else [Points.of(alike)]
        return tables

    def _under_way(self) -> list[Points]:
        """The answers that a stopped strategy has not yielded. A global one may be a weak tie."""
        run = self._run
        if not self._enclosed or run.plan.parameters is not None:
            return list(run.unreported)
        found = [point for table in run.unreported for point in table if point.feasible]
        points = [run.checker.amend(point, shortcoming="the run was stopped") for point in found]
        return [Points.of(points)] if points and not self._findings else []

    def _enclosure(self, F: Array) -> Enclosure | None:
        run = self._run
        few = run.problem.n_obj <= Enclosure.MOST_OBJECTIVES
        if not (self._enclosed and few and len(F) and run.plan.parameters is None):
            return None
        enclosure = Enclosure(run.problem, self._ranges(F))
        enclosure.add_empty_zones(run.empty_zones)
        for f in F:
            enclosure.add_point(f)
        if enclosure.refuted:
            run.warn("The solver has found a point that it had ruled out, so nothing is proved.")
        return enclosure

    def _ranges(self, F: Array) -> Array:
        return spans(F) if self._ends is None or self._ends.ranges is None else self._ends.ranges

    def _unclaimed(self, attempts: list[Points], stopped: bool) -> list[Points]:
        """What the run has found beyond the answers that it has."""
        run = self._run
        given = run.plan.parameters is not None
        earlier = run.evaluator.has_earlier_work and not (run.problem.convex or given)
        if attempts and (self._enclosed or not (stopped or earlier)):
            return []
        if stopped and (run.problem.convex or given):  # only a subproblem's answer will do
            best = run.best_of_pending_solve()
            if given or (run.has_solved and (best or attempts)):
                return best
        if run.problem.n_eq_constr and run.evaluator.has_earlier_work:  # no check has seen those
            X, values = run.history()[0]
            met = run.checker.meeting_equalities(X, values)
            run.archive.admit(Population(X[met], values[met]))
        (X, values), remarks = run.archive.front(
            run.plan.most_points, partial(beaten_from_outside, run)
        )
        if len(X) == 0 and not attempts:
            return run.best_of_pending_solve()
        for remark in remarks:
            run.warn(remark)
        return [run.checker.check_designs(X, values)] if len(X) else []

    def _limits(self, points: Points) -> Limits:
        run, own = self._run, self._run.evaluator.problem
        if not (0 < own.n_values - own.n_obj <= MOST_LIMITS and len(points)):
            return limits_of(own, None)
        values, sides = run.checker.constraints_at(points.x), run.problem.n_values - own.n_values
        return limits_of(own, np.delete(values, own.n_ieq_constr + np.arange(sides), axis=1))

    def _non_dominated(self, points: Points) -> NDArray[np.intp]:
        run, members = self._run, non_dominated(points)
        if self._enclosed and len(members):
            resolution = resolution_of(run.problem, self._ranges(points.f[members]))
            members = exactly_non_dominated(points, resolution)
        return members

    def _thinned(self, points: Points, members: NDArray[np.intp]) -> NDArray[np.intp]:
        run = self._run
        if run.plan.parameters is not None or len(members) <= run.plan.most_points:
            return members
        choose = thin if run.problem.convex or self._enclosed else run.archive.choose
        return members[np.sort(choose(points.f[members], run.plan.most_points))]

    def _planes(self, F: Array, ranges: Array) -> Array:
        """One refuted proof spoils them all, and none holds for the part beyond a pole."""
        planes, cut_off = self._run.planes, self._ends and self._ends.pole is not None
        return planes[:0] if cut_off or refuted(planes, F, ranges).any() else planes

    def _unproved(self, points: Points) -> Points:
        self._run.warn(
            "A point lies below a bound that was proved for another, so nothing is proved: "
            "the problem is not convex, or a gradient or a lower bound is wrong."
        )
        statuses = np.where(points.status == Status.OPTIMAL, Status.CONVERGED, points.status)
        return replace(points, status=statuses, gap=points.gap + np.inf)

    def _remark_on_unsolved(self, attempts: Points, solver: str) -> None:
        if not (attempts.all_proved or attempts.solved.all()):
            unsolved: Sequence[Point] = attempts[np.flatnonzero(~attempts.solved)]
            tally = Counter(point.status for point in unsolved)
            statuses = ", ".join(f"{number} {status}" for status, number in tally.items())
            cause = next((f": {point.message}" for point in unsolved if point.message), "")
            self._run.warn(
                f"{solver} did not solve {len(unsolved)} of {len(attempts)} subproblems "
                f"({statuses}){cause}."
            )

    def _remark_on_indicators(self) -> None:
        """In an array of floats, True and False can no longer be told from numbers."""
        run, problem = self._run, self._run.problem
        if problem.n_ieq_constr and not (problem.convex or problem.integers.all()):
            G = run.history()[0].values[:, problem.n_obj :][:, : problem.n_ieq_constr]
            binary = ((G == 0) | (G == 1) | np.isnan(G)).all(axis=0)
            for j in np.flatnonzero(binary & (G == 0).any(axis=0) & (G == 1).any(axis=0)):
                run.warn(
                    f"Inequality {j + 1} is only ever 0 or 1, and was taken to hold at 0; if it is "
                    "a comparison, write x[0] - 0.5 for x[0] <= 0.5."
                )

    def _remark_on_shortfall(self, front: Front) -> None:
        warn, tol = self._run.warn, self._run.plan.tol
        if len(front.points) == 0:
            warn("The run was stopped before it had a point to show.")
        elif tol and not front.partial and len(front) > 1:
            if front.error_bound is None:
                bounded = np.isfinite(self._run.problem.upper - self._run.problem.lower).all()
                cure = (
                    "a solver that uses gradients" if bounded else "finite bounds on the variables"
                )
                advice = f"; {cure} would help" * self._run.problem.convex
                warn(f"No error bound could be proved{advice}.")
            elif front.error_bound > tol:
                warn(
                    f"The error bound is {front.error_bound:.1e}, above tol, "
                    f"with {len(front)} points."
                )
