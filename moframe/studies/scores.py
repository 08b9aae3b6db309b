"""A study's scores, worked out from its folder, one problem at a time."""

import hashlib
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import moocore
import numpy as np
import pandas as pd

from moframe.errors import InputError, MoframeWarning, unknown_name
from moframe.fronts.front import Front, load
from moframe.fronts.thinning import thin
from moframe.studies.folder import Folder, ProblemEntry, RunRecord, Slot
from moframe.studies.reference import Reference, choose_reference, doubts_about
from moframe.studies.statistics import rank_tests
from moframe.studies.tables import Summary, tables
from moframe.studies.trial import checkpoints
from moframe.support.inputs import Array
from moframe.support.labels import distinct

TARGETS = (0.9, 0.99, 0.999)  # of a data profile, as shares of the reference front's hypervolume
MISSING = RunRecord("missing", "It has not been run.")
TYPES: dict[str, Any] = dict.fromkeys(["max_evaluations", "evaluations"], "Int64")
TYPES |= dict.fromkeys(["error_bound", "seconds"], float)


class Row(NamedTuple):
    """Of results.csv."""

    problem: str
    method: str
    max_evaluations: int | None
    seed: int
    status: str
    hypervolume: float
    igd_plus: float
    epsilon: float
    error_bound: float | None
    points: int
    evaluations: int | None
    seconds: float | None
    partial: bool | None
    solver: str | None
    reason: str
    run: str
    igd: float
    volume: float
    plans_by_budget: bool | None
    reference: str
    returned_hypervolume: float
    deterministic: bool


class Results:
    """What `Study.run` and `load_study` give.

    Attributes:
        runs: A DataFrame with a row for each run and its scores, as in results.csv.
        tests: The rank tests, as in tests.csv.
        anytime: Each run's hypervolume along its evaluations, as in anytime.csv.
        references: By problem, the front `F` that it is scored against, and its `source`.
        remarks: Warnings about reference fronts that have failed, and about scores that look wrong.
    """

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self.manifest = folder.manifest()
        self.references: dict[str, Reference] = {}
        self.remarks: list[str] = []
        self.versions: defaultdict[str, set[str]] = defaultdict(set)
        """Those of each library that any run used."""
        self.minimized: list[Array] = []
        """For each row of `runs`, the points that are scored, with maximized objectives negated."""
        self.selections: dict[str, list[int]] = {}
        """The rows that thinning has chosen, by a digest of what it chose from."""
        self._stored_selections = folder.selections()
        self.curves: list[Array] = []
        """For each row of `runs`, rows (evaluations, hypervolume)."""
        rows = [row for problem in self.manifest.problems for row in self._score(problem)]
        self.runs = pd.DataFrame(rows, columns=Row._fields).astype(TYPES)

    @cached_property
    def final(self) -> pd.DataFrame:
        """The runs at each problem's largest budget, which the tables and tests are about."""
        budgets = self.runs.max_evaluations.fillna(0)
        return self.runs[budgets == budgets.groupby(self.runs.problem).transform("max")]

    @cached_property
    def tests(self) -> pd.DataFrame:
        return rank_tests(self.final)

    @cached_property
    def anytime(self) -> pd.DataFrame:
        owners = self.runs[[*Slot._fields, "plans_by_budget"]]
        rows = owners.loc[owners.index.repeat([*map(len, self.curves)])].reset_index(drop=True)
        evaluations, hypervolume = np.vstack(self.curves).T
        return rows.assign(evaluations=evaluations.astype(int), hypervolume=hypervolume)

    @cached_property
    def summary(self) -> list[Summary]:
        return tables(
            self.manifest, self.references, self.runs, self.final, self.tests, self.remarks
        )

    @cached_property
    def followed(self) -> pd.DataFrame:
        """The final runs of those methods that have kept a record of their progress."""
        runs = self.final
        traced = np.array([len(self.curves[i]) > 0 for i in runs.index])
        untraced = runs.method[(runs.status == "finished") & ~traced]
        return runs[runs.method.isin(runs.method[traced]) & ~runs.method.isin(untraced)]

    def costs(self, target: float) -> dict[str, Array]:
        """By method, each run's evaluations to reach a share of the hypervolume, or else infinity.

        They are divided by the variables plus one, as in Moré and Wild's data profiles (2009).
        """
        sizes = {name: problem.variables + 1 for name, problem in self.manifest.problems.items()}
        found = {}
        for method, runs in self.followed.groupby("method", sort=False):
            curves = (self.curves[i] for i in runs.index)
            spent = [curve[curve[:, 1] >= target, 0].min(initial=np.inf) for curve in curves]
            found[str(method)] = np.sort(spent / runs.problem.map(sizes).to_numpy(float))
        return found

    def front(
        self, problem: str, method: str, seed: int, max_evaluations: int | None = None
    ) -> Front:
        """What a finished run has returned, by default at the largest budget."""
        key = self.runs.run[self._find(problem, method, seed, max_evaluations)]
        return load(self._folder.run_path(key))

    def scored(
        self, problem: str, method: str, seed: int, max_evaluations: int | None = None
    ) -> pd.DataFrame:
        """The objectives of the designs by which a run is scored."""
        F = self.minimized[self._find(problem, method, seed, max_evaluations)]
        entry = self.manifest.problems[problem]
        return pd.DataFrame(F * entry.signs, columns=entry.objectives)

    def trace(
        self, problem: str, method: str, seed: int, max_evaluations: int | None = None
    ) -> pd.DataFrame:
        """The designs that improved a run's front: the `evaluation` of each, and its objectives."""
        key = self.runs.run[self._find(problem, method, seed, max_evaluations)]
        if (rows := (self._folder.record(key) or MISSING).trace) is None:
            raise InputError(f"The runs of {method!r} have kept no record of their progress.")
        entry = self.manifest.problems[problem]
        names = distinct([*entry.objectives, "evaluation"])
        frame = pd.DataFrame(rows[:, 1:] * entry.signs, columns=names[:-1])
        frame.insert(0, names[-1], rows[:, 0].astype(int))
        return frame

    def warn(self) -> None:
        for remark in self.remarks:
            warnings.warn(remark, MoframeWarning, stacklevel=3)

    def __repr__(self) -> str:
        counts = ", ".join(f"{n} {status}" for status, n in self.runs.status.value_counts().items())
        return f"<Results of {self.manifest.name!r}: {counts}>"

    def _find(self, problem: str, method: str, seed: int, budget: int | None) -> int:
        """Its row in `runs`."""
        for kind, name in (("problem", problem), ("method", method)):
            if name not in (known := getattr(self.manifest, f"{kind}s")):
                raise InputError(unknown_name(kind, name, known))
        runs = self.final if budget is None else self.runs[self.runs.max_evaluations == budget]
        runs = runs[(runs.status == "finished") & (runs.seed == seed)]
        found = runs[(runs.problem == problem) & (runs.method == method)]
        if found.empty:
            raise InputError(f"No run of {method!r} on {problem!r} with seed {seed} has finished.")
        return int(found.index[0])

    def _score(self, name: str) -> Iterator[Row]:
        manifest, problem = self.manifest, self.manifest.problems[name]
        keys = {slot: manifest.key(slot) for slot in manifest.slots(name)}
        records = {slot: self._folder.record(key) or MISSING for slot, key in keys.items()}
        found = [self._candidates(record, problem) for record in records.values()]
        reference = self.references[name] = self._reference(name, found)
        deterministic = _deterministic(records)
        best = 0.0
        for (slot, record), F in zip(records.items(), found, strict=True):
            scored = reference.selection(F, problem.points, self._thin) if manifest.selects else F
            scores = reference.scores(scored)
            best = max(best, scores.hypervolume)
            self.minimized.append(scored)
            self.curves.append(_curve(record, reference))
            for library, version in record.versions.items():
                self.versions[library].add(version)
            yield Row(
                **slot._asdict(),
                **scores._asdict(),
                status=record.status,
                error_bound=record.error_bound,
                points=len(record.F),
                evaluations=record.evaluations,
                seconds=record.seconds,
                partial=record.partial,
                solver=record.solver,
                reason=record.reason,
                run=keys[slot],
                plans_by_budget=record.plans_by_budget,
                reference=reference.source,
                returned_hypervolume=reference.share(problem.minimized(record.F)),
                deterministic=(slot.method, slot.max_evaluations) in deterministic,
            )
        if any(map(len, found)):
            outside = {s.method: np.array(r.typical) for s, r in records.items() if r.typical}
            self.remarks += doubts_about(name, reference, best, outside)

    def _candidates(self, record: RunRecord, problem: ProblemEntry) -> Array:
        """The non-dominated ones of all the feasible designs that a run has evaluated."""
        if record.trace is None or not self.manifest.selects:
            return problem.minimized(record.F)
        F = record.trace[:, 1:]
        return np.asarray(F[moocore.is_nondominated(F)]) if len(F) else F

    def _reference(self, name: str, found: list[Array]) -> Reference:
        reference, failed = choose_reference(self.manifest.problems[name], self._folder, found)
        if failed:
            self.remarks.append(f"The reference front of {name} is {reference.source}.")
        if self.manifest.version == 1:  # its scores were exact however long that took
            return replace(reference, most_exact=np.inf)
        return reference

    def _thin(self, F: Array, count: int) -> list[int]:
        key = hashlib.sha256(b"%d " % count + F.tobytes()).hexdigest()[:24]
        if key not in self.selections:
            self.selections[key] = self._stored_selections.get(key) or thin(F, count).tolist()
        return self.selections[key]


def _deterministic(records: Mapping[Slot, RunRecord]) -> set[tuple[str, int | None]]:
    """The methods and budgets whose runs did the very same with every seed, of two or more."""
    digests = defaultdict(list)
    for slot, record in records.items():
        digests[slot.method, slot.max_evaluations].append(record.digest)
    return {
        place for place, (first, *others) in digests.items() if first and set(others) == {first}
    }


def _curve(record: RunRecord, reference: Reference) -> Array:
    if record.trace is None or record.evaluations is None:
        return np.empty((0, 2))
    counts = checkpoints(record.evaluations)
    found = np.searchsorted(record.trace[:, 0], counts, "right").tolist()
    return np.column_stack([counts, reference.hypervolumes(record.trace[:, 1:], found)])
