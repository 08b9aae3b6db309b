"""The one front against which all runs on a problem are scored. Every objective is minimized."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

import moocore
import numpy as np

from moframe.errors import InputError
from moframe.fronts.dominance import outliers, properly_non_dominated
from moframe.fronts.front import Front
from moframe.fronts.indicators import spans
from moframe.fronts.thinning import REFERENCE, evenly
from moframe.problems.base import Problem, ReferenceFront
from moframe.studies.folder import Folder, GivenReference, ProblemEntry, RunRecord
from moframe.studies.front_files import columns_of, objectives_of, read_front
from moframe.support.inputs import Array, as_array, require_positive
from moframe.support.lattice import lattice

SIZE = 1000  # points, at which distances are measured
MOST_QUICK = 4  # objectives, up to which an exact hypervolume of thousands of points is quick
MOST_EXACT = 6  # objectives; with more, one exact hypervolume can take hours
DIRECTIONS = 2**15  # of the estimate that then takes its place, which is good to about 0.2%
GOOD_PROOF = 1e-2  # a reference that is proved less well is only pooled with the runs
BEATEN = 1.1  # times the reference's hypervolume
POOLED = "the best of all runs"


class Scores(NamedTuple):
    """The defaults are the worst, and those of a run without a front."""

    hypervolume: float = 0.0
    igd_plus: float = np.inf
    epsilon: float = np.inf
    igd: float = np.inf
    volume: float = 0.0
    """It and `igd` are in the objectives' own units, as papers often give them."""


@dataclass(frozen=True, eq=False)
class Reference:
    F: Array
    ranges: Array
    bound: float | None = None
    """How near it is proved to be to the true front."""
    source: str = POOLED
    is_given: bool = False
    """Whether F has come from outside the study. Distances are then measured at all its points."""
    point: Array | None = None
    """Of the hypervolume, if it is not at 1.1 in the scaled objectives."""
    known_volume: float | None = None
    """The true front's hypervolume at that point, if it is known better than F tells."""
    most_exact: float = MOST_EXACT

    @classmethod
    def given(cls, F: Array, source: str) -> Self:
        F = moocore.filter_dominated(F)
        return cls(F, spans(F), source=source, is_given=True)

    @classmethod
    def pooled(cls, fronts: Sequence[Array]) -> Self:
        """The best of all runs, without far near-ties or penalties, which would stretch the ranges.

        Where the best have no range, as when one point beats all, that of all points serves.
        """
        F = np.vstack(fronts)
        if len(F) == 0:
            return cls(F, np.ones(F.shape[1]))
        best = moocore.filter_dominated(F)
        best = best[~outliers(best)]
        best = best[properly_non_dominated(best, remote=np.zeros(len(best), bool))]
        return cls(best, np.where(spans(best) == np.ptp(best, axis=0), spans(best), spans(F)))

    @classmethod
    def proved(cls, F: Array, bound: float) -> Self:
        """On a convex problem every mix of points can be reached, so the facets are filled in."""
        from scipy.spatial import ConvexHull

        k = F.shape[1]
        points = (F - F.min(axis=0)) / spans(F)
        source = f"the true one, proved to within {bound:.0e} of its ranges"
        if len(F) < k:
            return cls(F, spans(F), bound, source)
        hull = ConvexHull(np.vstack([points, np.full((2, k), [[2], [3]])]), qhull_options="QJ")
        lower = (hull.equations[:, :-1].max(axis=1) < 1e-6) & (hull.simplices.max(axis=1) < len(F))
        facets = hull.simplices[lower]
        edges = points[facets[:, 1:]] - points[facets[:, :1]]
        sizes = np.sqrt(np.abs(np.linalg.det(edges @ edges.mT)))
        counts = (4 * SIZE * sizes / (sizes.sum() or 1)).astype(int).tolist()
        mixes = [lattice(k, count) @ F[facet] for facet, count in zip(facets, counts, strict=True)]
        return cls(np.vstack([F, *mixes]), spans(F), bound, source)

    def scaled(self, F: Array) -> Array:
        return np.asarray((F - self._ideal) / self.ranges)

    def selection(self, F: Array, count: int, thin: Callable[[Array, int], Sequence[int]]) -> Array:
        """The `count` rows by which a run is scored, of all its non-dominated designs.

        Rows beyond the reference point add no volume, and would only stretch the ranges in which
        the others are thinned. The nearest of them take any places that are left.
        """
        if len(F) <= count:
            return F
        excess = (self.scaled(F) - self._corner).max(axis=1)
        if len(inside := F[excess < 0]) > count:
            return np.asarray(inside[thin(inside, count)])
        return F[np.argsort(excess, kind="stable")[:count]]

    def scores(self, F: Array) -> Scores:
        if len(F) == 0:
            return Scores()
        points = self.scaled(F)
        return Scores(
            hypervolume=(volume := self._volume(points)) / self._whole_volume,
            igd_plus=moocore.igd_plus(points, self._targets),
            epsilon=moocore.epsilon_additive(points, self._targets),
            igd=moocore.igd(F, self.sample),
            volume=volume * float(np.prod(self.ranges)),
        )

    def share(self, F: Array) -> float:
        """Of the hypervolume."""
        return self._volume(self.scaled(F)) / self._whole_volume if len(F) else 0.0

    def hypervolumes(self, F: Array, counts: Iterable[int]) -> list[float]:
        """The share of the hypervolume that the first so many rows reach.

        There may be thousands of rows, so with many objectives it is a rougher estimate.
        """
        if len(F) == 0 or len(self.F) == 0:
            return [0.0 for _ in counts]
        points = self.scaled(F)
        rough = partial(moocore.hv_approx, ref=self._corner, nsamples=DIRECTIONS // 8)
        measure = self._exact if F.shape[1] <= MOST_QUICK else rough
        volume = cache(lambda count: measure(points[:count]) if count else 0)
        return [volume(count) / self._whole_volume for count in counts]

    @cached_property
    def sample(self) -> Array:
        """Evenly spread, or the mean distance would favour where most runs put their points."""
        return self.F if self.is_given else self.F[evenly(self.F, SIZE)]

    @cached_property
    def _ideal(self) -> Array:
        return np.asarray(self.F.min(axis=0))

    @cached_property
    def _targets(self) -> Array:
        return self.scaled(self.sample)

    @cached_property
    def _corner(self) -> Array:
        if self.point is None:
            return np.full(len(self.ranges), REFERENCE)
        return self.scaled(self.point)

    @cached_property
    def _exact(self) -> Callable[[Array], float]:
        return cast(Callable[[Array], float], moocore.Hypervolume(self._corner))

    def _volume(self, points: Array) -> float:
        if points.shape[1] <= self.most_exact:
            return float(self._exact(points))
        return float(moocore.hv_approx(points, self._corner, nsamples=DIRECTIONS))

    @cached_property
    def _whole_volume(self) -> float:
        """Infinite if nothing is below the reference point, so that every share is 0."""
        if self.known_volume:
            return self.known_volume / float(np.prod(self.ranges))
        points = self.scaled(self.F) if self.F.shape[1] <= MOST_QUICK else self._targets
        return self._volume(points) or np.inf


def given_reference(wish: Any, problem: Problem, folder: Path) -> GivenReference | None:
    """`wish` is a Case's `reference`. None asks for the problem's own, which it may lack."""
    names = problem.objective_names
    if wish is None:
        given = _own_reference(problem)
    elif isinstance(wish, str | PathLike):
        given = GivenReference(read_front(folder / wish, names).tolist(), f"that of {wish}")
    else:
        if hasattr(wish, "columns"):
            header = [str(name) for name in wish.columns]
            wish = wish.iloc[:, columns_of(header, len(header), names, "It")]
        rows = as_array(wish.F if isinstance(wish, Front) else wish, "It", ndim=2)
        given = GivenReference(objectives_of(rows, names, "It").tolist(), "the one given")
    if given and not given.F:
        raise InputError("The reference front is empty.")
    return given


def reference_point(given: Any, problem: Problem) -> Array:
    point = as_array(given, "The reference point")
    if point.shape != (problem.n_obj,):
        raise InputError(f"The reference point must hold {problem.n_obj} numbers.")
    return point


def choose_reference(
    problem: ProblemEntry, folder: Folder, fronts: Sequence[Array]
) -> tuple[Reference, bool]:
    """A given front, a proved one, or the best of all runs; and whether the one intended failed."""
    point = problem.reference_point
    failure = ""
    if problem.given and (given := folder.given_reference(problem.given)):
        point = point or given.point
        reference = _from_given(given, problem, fronts, at_own_point=point == given.point)
    elif problem.reference and (run := folder.record(problem.reference)):
        F = problem.minimized(run.F)
        if run.error_bound and run.error_bound < GOOD_PROOF:
            reference = Reference.proved(F, run.error_bound)
        else:
            reference = Reference.pooled([F, *fronts])
            failure = _failure(run)
    else:
        reference = Reference.pooled(fronts)
        failure = "is missing" if problem.given or problem.reference else ""
    if failure:
        reference = replace(reference, source=f"{POOLED}, as the one intended {failure}")
    if point is not None:
        reference = replace(reference, point=problem.minimized(point)[0])
    return reference, bool(failure)


def doubts_about(
    problem: str, reference: Reference, best: float, outside: Mapping[str, Array]
) -> Iterator[str]:
    """Sentences on scores that suggest a wrong file or a wrong sign.

    `best` is the largest share of any run, and `outside` has each other tool's median point.
    """
    if reference.is_given and best > BEATEN:
        yield (
            f"A run on {problem} has {best:.3g} times the hypervolume of its reference front, "
            "which may be wrong or too coarse. A study's reference has a maximized objective as it "
            "is, and a problem's reference_front() has it negated."
        )
    if best == 0 and reference.point is not None and not reference.known_volume:
        yield f"No run on {problem} has a point that is better than its reference point."
    if not (reference.is_given or reference.bound):  # a pooled one holds the others' points too
        return
    typical = np.median(reference.F, axis=0)
    for method, own in outside.items():
        apart = np.abs(own - typical)
        if (mirrored := (apart > 4 * np.abs(own + typical)) & (apart > reference.ranges / 2)).any():
            yield (
                f"The front of {method} on {problem} would fit far better with objective "
                f"{mirrored.argmax() + 1} negated."
            )


def _own_reference(problem: Problem) -> GivenReference | None:
    if (own := problem.reference_front()) is None:
        return None
    own = own if isinstance(own, ReferenceFront) else ReferenceFront(own)  # type: ignore[arg-type]
    rows = as_array(own.F, "reference_front", ndim=2)
    F = objectives_of(rows, problem.objective_names, "reference_front") * problem.signs
    given = GivenReference(F.tolist(), "the problem's own")
    if own.reference_point is None:
        return given
    point = reference_point(own.reference_point, problem) * problem.signs
    if own.hypervolume is None:
        return replace(given, point=point.tolist())
    require_positive(own.hypervolume, "The reference front's hypervolume")
    return replace(given, point=point.tolist(), hypervolume=float(own.hypervolume))


def _from_given(
    given: GivenReference, problem: ProblemEntry, fronts: Sequence[Array], at_own_point: bool
) -> Reference:
    F = problem.minimized(given.F)
    only_ends = given.point is not None and not (problem.minimized(given.point) > F).all(1).any()
    if given.hypervolume is None and not only_ends:
        return Reference.given(F, given.source)
    pooled = Reference.pooled([F, *fronts])
    if given.hypervolume is None:
        return replace(pooled, source=f"{POOLED}, as no best hypervolume is known")
    if not at_own_point:
        return pooled
    source = f"{POOLED}, but the hypervolume is a share of the problem's best known"
    return replace(pooled, known_volume=given.hypervolume, source=source)


def _failure(run: RunRecord) -> str:
    reason = run.reason.partition("\n")[0].rstrip(".")
    if run.status != "finished":
        return f"failed ({run.status}: {reason}; --retry runs it again)"
    if len(run.F) == 1 and not reason:
        return ""  # the objectives do not conflict
    bound = run.error_bound
    proof = f"is proved only to within {bound:.0e}" if bound else "could not be proved"
    return f"{proof} ({reason})" if reason else proof
