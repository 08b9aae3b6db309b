"""`choose`: cross-validate along a front, and pick one model by a rule."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import moframe as mf
from moframe_models import rules
from moframe_models.candidates import Candidates, ladder
from moframe_models.data import data_of_arrays, data_of_table, splitter
from moframe_models.folds import Splits
from moframe_models.selection import Selection
from moframe_models.validation import Validation, held_out_errors
from moframe_regression import LMPL1, Lasso, Power, Regression, Ridge, checked_rows
from moframe_tables import Table, as_table

MODELS: dict[str, type[Regression]] = {"ridge": Ridge, "lasso": Lasso, "lmp-l1": LMPL1}
POWERS = (1.0, 1.25, 1.5, 1.75, 2.0)


class Choice(Selection):
    """What `choose` returns: a selection that can present itself."""

    def report(self) -> bytes:
        """One self-contained HTML page."""
        from moframe_models.report import report

        return report(self)

    def __repr__(self) -> str:
        return f"<Choice by {self.rule} among {len(self.candidates.lambdas)}: {self.model!r}>"


def choose(
    model: str = "lasso",
    *,
    data: object = None,
    target: str | None = None,
    A: Any = None,
    b: ArrayLike | None = None,
    p: float | str | None = None,
    rule: str = "paired",
    max_variables: int | None = None,
    lambdas: ArrayLike | None = None,
    folds: int | Splits = 10,
    groups: Any = None,
    time: Any = None,
    ordered: bool = False,
    seed: int = 0,
    weights: Any = None,
    intercept: bool = True,
    standardize: bool = True,
    jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    **table_options: Any,
) -> Choice:
    """Choose a Ridge, Lasso or LMP-L1 model for a table's target, or for arrays A and b.

    `groups`, `time` and `weights` name columns of a table, or are arrays beside A.
    """
    powers = _powers(model, p)
    if rule not in rules.RULES:
        raise mf.InputError(mf.unknown_name("rule", str(rule), rules.RULES))
    if max_variables is not None:
        mf.require_count(max_variables, "max_variables", least=0)
        if model == "ridge":
            raise mf.InputError("Ridge keeps every variable; use the Lasso to limit their number.")
    if lambdas is not None:
        lambdas = np.unique(mf.as_array(lambdas, "lambdas"))[::-1]
        if len(lambdas) == 0 or lambdas[-1] < 0:
            raise mf.InputError("lambdas must be one or more numbers, none of them negative.")
    keys = map(data.roles.get, ("groups", "time")) if isinstance(data, Table) else [groups, time]
    split = splitter(folds, seed, ordered, list(keys))
    robust, intercept = model == "lmp-l1", bool(intercept)

    with _parallel_map(jobs) as each:
        if data is not None and A is None and b is None:
            roles = {"weights": weights, "groups": groups, "time": time}
            table_options |= {role: name for role, name in roles.items() if name is not None}
            given = data_of_table(as_table(data, target, **table_options), split, robust)
        elif A is None or b is None or data is not None or target is not None:
            raise mf.InputError("choose needs either A and b, or data and target.")
        elif table_options:
            raise mf.InputError(f"Arrays take no option {min(table_options)!r}.")
        else:
            names = list(map(str, getattr(A, "column_names", getattr(A, "columns", []))))
            A, b, weights = checked_rows(A, b, weights, Power(powers[0].get("p", 2)))
            given = data_of_arrays(A, b, weights, groups, time, names, split, robust, each)

        splits, tried = given.folds, []
        everything = np.ones(splits.train.shape[1], bool)
        sample = given.learnt(everything)
        names = [term for predictor in given.predictors for term in predictor.terms]
        widths = [len(predictor.terms) for predictor in given.predictors]
        for turn, power in enumerate(powers):
            pose = partial(MODELS[model], intercept=intercept, standardize=standardize, **power)
            problem = pose(**sample.arguments(everything), names=names)
            rungs = ladder(problem) if lambdas is None else np.asarray(lambdas)
            candidates = Candidates(problem, rungs, widths)
            if max_variables is not None and lambdas is None:
                candidates = candidates.with_limit(max_variables)
            on_fold = partial(held_out_errors, pose, given, candidates.lambdas, 2 - robust)
            errors = np.empty((len(splits.test), len(candidates.lambdas) + 1))
            for k, errors[k] in enumerate(each(on_fold, splits.train, splits.test)):
                if progress:
                    progress(turn * len(errors) + k + 1, len(powers) * len(errors))
            weights = splits.test @ sample.part_weights
            validation = Validation(errors[:, :-1], errors[:, -1], weights, robust)
            tried.append(Choice(model, rule, max_variables, candidates, validation, given, {}))
            if rule not in tried[-1].picks:
                raise mf.InputError(f"The rule {rule!r} finds no model here to choose from.")

    if len(tried) == 1:
        return tried[0]
    least = {c.problem.p: float(c.validation.mean[c.picks["min"]]) for c in tried}
    best = min(tried, key=lambda choice: least[choice.problem.p])
    best.by_power.update(least)
    return best


def _powers(model: str, p: float | str | None) -> list[dict[str, Any]]:
    """The option p of each problem to try."""
    if model not in MODELS:
        raise mf.InputError(mf.unknown_name("model", str(model), MODELS))
    if model != "lmp-l1":
        if p is not None:
            raise mf.InputError(f"p belongs to the model lmp-l1; the loss of {model} has p = 2.")
        return [{}]
    if p not in (None, "auto") and (isinstance(p, str) or not 1 <= p <= 2):
        raise mf.InputError(f"p must be between 1 and 2, or 'auto', not {p!r}.")
    return [{"p": power} for power in (POWERS if p == "auto" else [p or 1.0])]


@contextmanager
def _parallel_map(jobs: int | None) -> Iterator[Callable[..., Iterator[Any]]]:
    """Threads, since the kernels release the interpreter. BLAS gives its own up meanwhile."""
    if jobs is not None:
        mf.require_count(jobs, "jobs")
    pool = ThreadPoolExecutor(jobs or os.cpu_count())
    try:
        with mf.single_threaded():
            yield map if jobs == 1 else pool.map
    finally:
        pool.shutdown(cancel_futures=True)
