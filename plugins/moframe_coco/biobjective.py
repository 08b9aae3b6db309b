"""One function of bbob-biobj, and what COCO knows of its front."""

import re
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cocoex
import numpy as np

import moframe as mf

CHOICES = {"function": range(1, 56), "dimension": (2, 3, 5, 10, 20, 40), "instance": range(1, 16)}
UNKNOWN = 1.0  # what COCO logs where it has no best value, as for the instances from 11
SPHERE = 1  # among bbob's functions


class Biobjective(mf.Problem):
    def __init__(self, function: int, dimension: int, instance: int, bound: float) -> None:
        self._which = function, dimension, instance
        for (name, choices), value in zip(CHOICES.items(), self._which, strict=True):
            mf.require_count(value, name)
            if value not in choices:
                known = f"1 to {choices[-1]}" if len(choices) > 6 else mf.listed(map(str, choices))
                raise mf.InputError(f"bbob-biobj has no {name} {value}, only {known}.")
        mf.require_positive(bound, "bound")
        super().__init__(n_var=dimension, lower=-bound, upper=bound)
        options = f"function_indices: {function} dimensions: {dimension}"
        self._suite = cocoex.Suite("bbob-biobj", f"instances: {instance}", options)
        self._source = self._suite[0]

    def evaluate(self, X: mf.Array) -> mf.Array:
        return np.array([self._source(x) for x in X])

    def reference_front(self) -> mf.ReferenceFront:
        """COCO takes the hypervolume at the nadir, with the objectives scaled to their ranges."""
        parts = re.findall(r"bbob_f(\d+)_i(\d+)", self._source.name)
        ideal = np.array(
            [cocoex.BareProblem("bbob", int(f), self.n_var, int(i)).best_value() for f, i in parts]
        )
        nadir = np.array(self._source.largest_fvalues_of_interest)
        ends = np.where(np.eye(2, dtype=bool), ideal, nadir)
        if (share := self._best_known()) == UNKNOWN:
            if any(int(function) != SPHERE for function, _ in parts):
                return mf.ReferenceFront(ends, nadir)
            share = 5 / 6  # the front of two spheres is √f₁ + √f₂ = 1
        return mf.ReferenceFront(ends, nadir, share * float(np.prod(nadir - ideal)))

    def __reduce__(self) -> tuple[Any, ...]:
        """COCO's object lives in C, and is made anew."""
        return Biobjective, (*self._which, float(self.upper[0]))

    def _best_known(self) -> float:
        """COCO tells it only in the heading of an observer's log, whose path may have no spaces."""
        twin = Biobjective(*self._which, bound=1)
        level = cocoex.log_level("warning")
        with TemporaryDirectory() as folder, chdir(folder):
            twin._source.observe_with(cocoex.Observer("bbob-biobj", "log_nondominated: none"))
            twin._source(self.start)
            twin._source.free()
            log = next(Path(folder).rglob("*_hyp.tdat")).read_text()
        cocoex.log_level(level)
        return float(re.findall(r"reference value = (\S+)", log)[0])
