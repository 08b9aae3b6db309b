"""A study's scores, worked out from its folder, one problem at a time."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from moframe.errors import InputError
from moframe.fronts.front import Front, load
from moframe.studies.folder import Folder, run_key
from moframe.studies.ranks import rank_tests
from moframe.studies.reference import Reference
from moframe.studies.summary import Summary, tables
from moframe.support.inputs import Array

COLUMNS = [
    "problem", "method", "max_evaluations", "seed", "status", "hypervolume", "igd_plus", "epsilon",
    "error_bound", "points", "evaluations", "seconds", "partial", "solver", "reason", "run",
]  # fmt: skip
MISSING: dict[str, Any] = {"status": "missing", "reason": "It has not been run."}
GOOD_PROOF = 1e-2  # a reference that is proved less well is only pooled with the runs


class Results:
    def __init__(self, folder: Folder) -> None:
        self._folder, self.manifest = folder, folder.manifest()
        self.references: dict[str, Reference] = {}
        self.versions: defaultdict[str, set[str]] = defaultdict(set)
        """Those of each library that any run used."""
        rows = [row for problem in self.manifest["problems"] for row in self._score(problem)]
        self.runs = pd.DataFrame(rows, columns=COLUMNS).astype(
            {
                "max_evaluations": "Int64",
                "evaluations": "Int64",
                "error_bound": float,
                "seconds": float,
            }
        )

    @cached_property
    def final(self) -> pd.DataFrame:
        """The runs at each problem's largest budget, which the tables and tests are about."""
        budgets = self.runs.max_evaluations.fillna(0)
        return self.runs[budgets == budgets.groupby(self.runs.problem).transform("max")]

    @cached_property
    def tests(self) -> pd.DataFrame:
        return rank_tests(self.final)

    @cached_property
    def summary(self) -> list[Summary]:
        return tables(self.final, self.tests)

    def front(self, problem: str, method: str, seed: int) -> Front:
        """That of a finished run at the largest budget."""
        runs = self.final[self.final.status == "finished"]
        found = runs.run[(runs.problem == problem) & (runs.method == method) & (runs.seed == seed)]
        if found.empty:
            raise InputError(f"No run of {method!r} on {problem!r} with seed {seed} has finished.")
        return load(self._folder.run_path(found.iloc[0]))

    def minimized(self, problem: str, key: str) -> Array:
        """A run's objectives, with those that are maximized negated."""
        return self._minimized(problem, self._folder.record(key) or MISSING)

    def __repr__(self) -> str:
        counts = ", ".join(f"{n} {status}" for status, n in self.runs.status.value_counts().items())
        return f"<Results of {self.manifest['name']!r}: {counts}>"

    def _score(self, problem: str) -> Iterator[list[Any]]:
        case, methods = self.manifest["problems"][problem], self.manifest["methods"]
        rows, fronts = [], []
        for method, budget, seed in product(
            methods, case["max_evaluations"], self.manifest["seeds"]
        ):
            key = run_key(case, methods[method], budget, seed)
            record = self._folder.record(key) or MISSING
            for library, version in dict(record.get("versions", {})).items():
                self.versions[library].add(version)
            fronts.append(self._minimized(problem, record))
            row = {**record, "problem": problem, "method": method, "max_evaluations": budget}
            row |= {"seed": seed, "points": len(fronts[-1]), "run": key}
            rows.append([row.get(column) for column in COLUMNS])

        proof = (case["reference"] and self._folder.record(case["reference"])) or MISSING
        F, bound = self._minimized(problem, proof), proof.get("error_bound") or np.inf
        reference = (
            Reference.proved(F, bound) if bound < GOOD_PROOF else Reference.pooled([F, *fronts])
        )
        self.references[problem] = reference
        for cells, front in zip(rows, fronts, strict=True):
            for name, score in reference.scores(front).items():
                cells[COLUMNS.index(name)] = score
            yield cells

    def _minimized(self, problem: str, record: dict[str, Any]) -> Array:
        signs = self.manifest["problems"][problem]["signs"]
        return np.asarray(np.reshape(record.get("F", []), (-1, len(signs))) * signs)
