"""A study's scores, worked out from its folder, one problem at a time."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from moframe.errors import InputError, MoframeWarning, unknown_name
from moframe.fronts.front import Front, load
from moframe.studies.choice_of_reference import choose_reference, minimized
from moframe.studies.folder import Folder, Slot, run_key, slots
from moframe.studies.oddities import oddities
from moframe.studies.ranks import rank_tests, too_few
from moframe.studies.reference import Reference
from moframe.studies.summary import Summary, tables
from moframe.studies.trace import checkpoints
from moframe.support.inputs import Array
from moframe.support.labels import distinct

COLUMNS = [
    "problem", "method", "max_evaluations", "seed", "status", "hypervolume", "igd_plus", "epsilon",
    "error_bound", "points", "evaluations", "seconds", "partial", "solver", "reason", "run",
    "igd", "volume", "plans_by_budget", "reference",
]  # fmt: skip
TYPES: dict[str, Any] = dict.fromkeys(["max_evaluations", "evaluations"], "Int64")
TYPES |= dict.fromkeys(["error_bound", "seconds"], float)
MISSING: dict[str, Any] = {"status": "missing", "reason": "It has not been run."}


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
        self._folder, self.manifest = folder, folder.manifest()
        self.references: dict[str, Reference] = {}
        self.remarks: list[str] = []
        self.versions: defaultdict[str, set[str]] = defaultdict(set)
        """Those of each library that any run used."""
        self.minimized: list[Array] = []
        """For each row of `runs`, its front with the objectives that are maximized negated."""
        self.curves: list[Array] = []
        """For each row of `runs`, rows (evaluations, hypervolume)."""
        rows = [row for problem in self.manifest["problems"] for row in self._score(problem)]
        self.runs = pd.DataFrame(rows, columns=COLUMNS).astype(TYPES)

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
        any_given = any(r.is_given or r.point is not None for r in self.references.values())
        limited = [
            f"{name} is given at most {method['max_evaluations']:,} evaluations at any budget."
            for name, method in self.manifest["methods"].items()
            if method.get("max_evaluations")
        ]
        notes = [*limited, *too_few(self.final), *self.remarks]
        return tables(self.runs, self.final, self.tests, notes, own_units=any_given)

    def front(
        self, problem: str, method: str, seed: int, max_evaluations: int | None = None
    ) -> Front:
        """That of a finished run, by default at the largest budget."""
        return load(self._folder.run_path(self._key(problem, method, seed, max_evaluations)))

    def trace(
        self, problem: str, method: str, seed: int, max_evaluations: int | None = None
    ) -> pd.DataFrame:
        """The designs that improved a run's front: the `evaluation` of each, and its objectives."""
        key, case = (
            self._key(problem, method, seed, max_evaluations),
            self.manifest["problems"][problem],
        )
        if (rows := (self._folder.record(key) or {}).get("trace")) is None:
            raise InputError(f"The runs of {method!r} have kept no record of their progress.")
        names = distinct([*case["objectives"], "evaluation"])
        frame = pd.DataFrame(rows[:, 1:] * case["signs"], columns=names[:-1])
        frame.insert(0, names[-1], rows[:, 0].astype(int))
        return frame

    def warn(self) -> None:
        for remark in self.remarks:
            warnings.warn(remark, MoframeWarning, stacklevel=3)

    def __repr__(self) -> str:
        counts = ", ".join(f"{n} {status}" for status, n in self.runs.status.value_counts().items())
        return f"<Results of {self.manifest['name']!r}: {counts}>"

    def _key(self, problem: str, method: str, seed: int, budget: int | None) -> str:
        for kind, name in (("problem", problem), ("method", method)):
            if name not in (known := self.manifest[f"{kind}s"]):
                raise InputError(unknown_name(kind, name, known))
        runs = self.final if budget is None else self.runs[self.runs.max_evaluations == budget]
        runs = runs[(runs.status == "finished") & (runs.seed == seed)]
        found = runs.run[(runs.problem == problem) & (runs.method == method)]
        if found.empty:
            raise InputError(f"No run of {method!r} on {problem!r} with seed {seed} has finished.")
        return str(found.iloc[0])

    def _score(self, problem: str) -> Iterator[list[Any]]:
        case = self.manifest["problems"][problem]
        keys = {slot: run_key(self.manifest, slot) for slot in slots(self.manifest, problem)}
        rows, fronts = list[dict[str, Any]](), []
        for slot, key in keys.items():
            record = self._folder.record(key) or MISSING
            for library, version in dict(record.get("versions", {})).items():
                self.versions[library].add(version)
            fronts.append(minimized(record, np.array(case["signs"])))
            kept = {name: record.get(name) for name in [*COLUMNS, "trace", "typical"]}
            rows.append(kept | slot._asdict() | {"points": len(fronts[-1]), "run": key})

        reference, failure = choose_reference(case, self._folder, fronts)
        if self.manifest["version"] == 1:  # its scores were exact however long that took
            reference = replace(reference, most_exact=np.inf)
        if failure:
            source = f"{reference.source}, as the one intended {failure}"
            reference = replace(reference, source=source)
            self.remarks.append(f"The reference front of {problem} is {source}.")
        scores = list(map(reference.scores, fronts))
        outside = {row["method"]: np.array(row["typical"]) for row in rows if row["typical"]}
        if any(map(len, fronts)):
            self.remarks += oddities(
                problem, reference, max(s["hypervolume"] for s in scores), outside
            )
        self.references[problem] = reference
        self.minimized += fronts
        for row, score in zip(rows, scores, strict=True):
            self.curves.append(_curve(row["trace"], row["evaluations"], reference))
            row |= score | {"reference": reference.source}
            yield [row[column] for column in COLUMNS]


def _curve(trace: Array | None, evaluations: int, reference: Reference) -> Array:
    if trace is None:
        return np.empty((0, 2))
    counts = checkpoints(evaluations)
    found = np.searchsorted(trace[:, 0], counts, "right").tolist()
    return np.column_stack([counts, reference.hypervolumes(trace[:, 1:], found)])
