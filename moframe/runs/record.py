"""The record of a run: what its strategy has yielded, and from that the front at any moment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from moframe.errors import MoframeError
from moframe.evaluation.budget import Ending
from moframe.fronts.active import marked_in_run
from moframe.fronts.front import Front
from moframe.fronts.point import Point, Points
from moframe.fronts.records import Guarantee, Labels, Provenance
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblems
from moframe.runs import remarks
from moframe.runs.archive import remark_on_pole
from moframe.runs.regimes import Selection, Unfinished
from moframe.runs.run import Run
from moframe.solvers.base import Status
from moframe.solvers.population import Population
from moframe.support.inputs import Array


@dataclass(frozen=True, eq=False)
class Ends:
    """The anchor points of a front: each minimizes one objective, and then the others."""

    points: tuple[Point, ...]
    """In the order of their objectives, or one point if it is best in all."""
    ranges: Array | None = None
    """Of the objectives between them. None if there is no front between them."""
    pole: int | None = None
    """An objective that grows without limit along the front, which is cut off there."""
    are_corners: bool = False
    """Whether the front is made of pieces, whose other corners are yielded as `Corners`."""

    def __post_init__(self) -> None:
        if self.ranges is not None:  # the error bound is relative to them
            self.ranges.setflags(write=False)

    @property
    def F(self) -> Array:
        """Their objectives, a row for each."""
        return np.array([point.f for point in self.points])


class Corners(NamedTuple):
    """Points at which a front of two objectives passes from one piece to the next.

    One that has been yielded before is only marked.
    """

    points: Sequence[Point]


Finding: TypeAlias = Point | Points | Ends | Corners | Population


class Record:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._findings: list[Point | Points] = []
        self._ends = Ends(())
        self._corners: set[bytes] = set()
        """Their objectives."""

    @staticmethod
    def before_any_run(problem: Problem) -> Front:
        """The front of a call that is interrupted while it is planned."""
        front = Front.of([], problem.objective_names, problem.variable_names, "", problem.signs)
        stopped = Provenance("no solver", 0, 0, Ending.INTERRUPT, True, (remarks.NO_POINT_YET,))
        return replace(front, provenance=stopped)

    def add(self, finding: object) -> int:
        """Returns the number of its points that are new."""
        parts = [self._run.checker.vouch(part) for part in self._parts_of(finding)]
        self._findings += parts
        self._run.unfinished.answers.clear()
        return sum(len(part) if isinstance(part, Points) else 1 for part in parts)

    def front(self, solver: str, ending: Ending, *, stopped: bool, partial: bool) -> Front:
        """It evaluates nothing. A strategy was `stopped` if it did not return."""
        run = self._run
        run.heed_noise()
        points, selection, guarantee = self._judged(run.unfinished if stopped else None, partial)
        partial = partial and not guarantee.complete
        remarks.on_attempts(run, points, selection, solver)
        provenance = Provenance(solver, run.spent, run.evaluator.failures.count, ending, partial)
        points = marked_in_run(points, selection.members, run.problem, run.evaluator.history)
        front = self._in_users_terms(points, selection, guarantee, provenance)
        remarks.on_front(run, front)
        return replace(front, provenance=replace(provenance, remarks=tuple(run.regime.remarks)))

    def so_far(self) -> tuple[int, float | None]:
        """The number of points and the error bound of the front that a stop would give now."""
        run = self._run
        if not (self._findings or run.unfinished.answers):
            return 0, None
        remarks = list(run.regime.remarks)
        judged = self._judged(replace(run.unfinished, pending=None), partial=True)
        run.regime.remarks[:] = remarks  # they may not hold in the end
        front = self._in_users_terms(*judged, Provenance(""))
        return len(front), front.error_bound

    def _judged(
        self, unfinished: Unfinished | None, partial: bool
    ) -> tuple[Points, Selection, Guarantee]:
        regime = self._run.regime
        ranges = None if self._ends.ranges is None else self._ends.ranges.copy()
        candidates = regime.candidates(self._tables(), unfinished)
        points = Points.join(candidates or [self._nothing(partial)])
        selection = regime.select(points, ranges)
        points, guarantee = regime.guarantee(points, selection, ranges)
        return points, selection, guarantee

    def _parts_of(self, finding: object) -> Sequence[Point | Points]:
        if isinstance(finding, Population):  # its values are the solver's word, and not taken
            X = np.array(finding.X, dtype=float)
            finding = self._run.checker.check_designs(X) if len(X) else Corners([])
        if isinstance(finding, Point | Points):
            return [finding] if isinstance(finding, Point) or len(finding) else []
        if isinstance(finding, Ends):
            self._ends = finding
            if finding.are_corners:
                self._corners.update(point.f.tobytes() for point in finding.points)
            if finding.pole is not None:
                self._run.warn(remark_on_pole(self._run.problem, finding.pole))
            return finding.points
        if isinstance(finding, Corners):
            return self._new_corners(finding.points)
        raise MoframeError(
            "A strategy must yield a Point, Points, Ends, Corners or a Population, "
            f"not a {type(finding).__name__}."
        )

    def _new_corners(self, corners: Sequence[Point]) -> list[Points]:
        if len(corners) == 0:
            return []
        table = Points.of(corners)
        known = {f.tobytes() for part in self._findings for f in np.atleast_2d(part.f)}
        self._corners.update(keys := [f.tobytes() for f in table.f])
        new = np.flatnonzero([key not in known for key in keys])
        return [table[new]] if len(new) else []

    def _tables(self) -> list[Points]:
        tables: list[Points] = []
        for kind, group in groupby(self._findings, type):
            alike: list[Any] = list(group)
            tables += alike if kind is Points else [Points.of(alike)]
        return tables

    def _nothing(self, partial: bool) -> Points:
        """No point, or if the run has had its chance, the reason why."""
        run = self._run
        if partial:
            return run.checker.check_designs(np.empty((0, run.problem.n_var)))
        nowhere = Subproblems(run.problem, np.zeros((1, run.problem.n_obj)))
        return run.checker.failure(nowhere, Status.INFEASIBLE, *remarks.why_nothing(run))

    def _in_users_terms(
        self, points: Points, selection: Selection, guarantee: Guarantee, provenance: Provenance
    ) -> Front:
        plan, problem = self._run.plan, self._run.problem
        labels, changes = Labels.of(problem), dict[str, Any]()
        if self._corners:
            changes["corner"] = np.array([f.tobytes() in self._corners for f in points.f], bool)
        if labels.output_names:
            changes["constraints"] = labels.outputs(problem, points.constraints)
        if min(problem.signs.tolist()) < 0:  # adding 0 turns −0 into 0
            changes |= {"f": points.f * problem.signs + 0.0, "caps": points.caps * problem.signs}
        guarantee = replace(
            guarantee,
            planes=guarantee.planes if self._ends.pole is None else None,  # none holds beyond it
            weights_are_normals=plan.linear and problem.convex,
            within=plan.region.by_name(problem) if plan.region else {},
        )
        order = selection.members[:: int(problem.signs[0])]
        points = replace(points, **changes) if changes else points
        return Front(points, order, labels, guarantee, provenance)
