"""`choose`: cross-validate along a front, and pick one model by a rule."""

from __future__ import annotations  # or help() spells out every ArrayLike

import inspect
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import moframe as mf
from moframe_models.candidates import RUNGS, Candidates, is_costly, ladder, largest_lambda, stretch
from moframe_models.data import Data, Response, data_of_arrays, data_of_table, two_classes
from moframe_models.folds import Splits, Splitter
from moframe_models.recipes import Recipe, default_loss, factors_of, recipes
from moframe_models.selection import RULES, Selection
from moframe_models.validation import Validation, Validator
from moframe_paths import sparing_the_compiler
from moframe_regression import Loss, Penalty, Sparse, by_term
from moframe_tables import TABLE_OPTIONS, Table, as_table


class Choice(Selection):
    """The result of `choose`: the chosen `model`, all candidates, and their validation.

    `to_frame()` has a row for each candidate, and `index` is the chosen row there and in
    `front.points`. `point(row)` is any row's point, for `model.at`. `report()` is an HTML page.
    """

    def report(self) -> bytes:
        """One self-contained HTML page."""
        from moframe_models.report import report

        return report(self)

    def __repr__(self) -> str:
        return f"<Choice by {self.rule} among {len(self.candidates.lambdas)}: {self.model!r}>"


def choose(
    model: str | Penalty = "lasso",
    *,
    data: object = None,
    target: str | None = None,
    A: Any = None,
    b: ArrayLike | None = None,
    loss: str | Loss | None = None,
    p: float | str | None = None,
    positive: object = None,
    log_target: bool = False,
    unpenalized: str | Iterable[str | int] = (),
    penalty_factors: ArrayLike | None = None,
    lower: ArrayLike | None = None,
    upper: ArrayLike | None = None,
    rule: str = "paired",
    max_variables: int | None = None,
    lambdas: ArrayLike | None = None,
    folds: int | Splits = 10,
    groups: Any = None,
    time: Any = None,
    ordered: bool = False,
    seed: int = 0,
    weights: Any = None,
    offset: Any = None,
    exposure: Any = None,
    intercept: bool = True,
    standardize: bool = True,
    jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> Choice:
    """Choose a regression for a table's target, or for arrays A and b.

    `model` is "lasso", "ridge", "elastic-net", "lmp-l1" or a plugin's penalty. The default `loss`
    is "logistic" for a target of two values, and otherwise "squared". `groups`, `time`, `weights`,
    `offset` and `exposure` name columns of a table, or are arrays beside A. Other options are those
    of a table, of the loss, such as `tau`, or of the penalty, such as `l1_ratio`.
    """
    _check_rule(model, rule, max_variables)
    lambdas = None if lambdas is None else _falling(lambdas)
    split = Splitter(folds, seed, ordered)
    roles = {"weights": weights, "groups": groups, "time": time}
    roles |= {"offset": offset, "exposure": exposure}
    reading = {name: options.pop(name) for name in TABLE_OPTIONS if name in options}
    recipes(model, loss, p, options, _OPTIONS)  # a slip must not cost the reading of a long table

    table = _table_if_given(data, target, A, b, roles, reading)
    has_exposure = exposure is not None if table is None else "exposure" in table.roles
    classes = two_classes(b) if table is None else table.classes
    loss = loss or default_loss(model, classes, log_target, has_exposure)
    tried = recipes(model, loss, p, options, _OPTIONS)
    tried[0].check_link(log_target, has_exposure)
    response = Response(tried[0].loss, positive, log_target)

    with _parallel_map(jobs) as each:
        if table is None:
            given = data_of_arrays(A, b, roles, split, response, each)
        else:
            given = data_of_table(table, split, response)
        if positive is not None and given.classes is None:
            raise mf.InputError(
                "A positive class belongs to a target of two values, and the logistic loss."
            )
        factors = by_term(penalty_factors, "penalty_factors", given.terms, 1.0)
        form = {
            "intercept": bool(intercept),
            "standardize": standardize,
            "lower": by_term(lower, "lower", given.terms, -np.inf),
            "upper": by_term(upper, "upper", given.terms, np.inf),
            "penalty_factors": factors_of(given.predictors, unpenalized, factors),
        }
        tried = [replace(recipe, form=form) for recipe in tried]
        small = all(recipe.is_small(len(given.folds.parts), len(given.terms)) for recipe in tried)
        with sparing_the_compiler(small):
            choice = _best_of(
                tried, given, lambdas, rule, max_variables, map if small else each, progress
            )
            if table and split.is_random and not table.roles.keys() & {"groups", "time"}:
                _validate_on_new_groups(choice, table, split, response)
    return choice


_OPTIONS = list(dict.fromkeys([*list(inspect.signature(choose).parameters)[:-1], *TABLE_OPTIONS]))


def _check_rule(model: str | Penalty, rule: str, max_variables: int | None) -> None:
    if rule not in RULES:
        raise mf.InputError(mf.unknown_name("rule", str(rule), RULES))
    if max_variables is not None:
        mf.require_count(max_variables, "max_variables", least=0)
        if model == "ridge":
            raise mf.InputError("Ridge keeps every variable; use the Lasso to limit their number.")


def _falling(given: ArrayLike) -> mf.Array:
    lambdas = np.unique(mf.as_array(given, "lambdas"))[::-1]
    if len(lambdas) == 0 or lambdas[-1] < 0:
        raise mf.InputError("lambdas must be one or more numbers, none of them negative.")
    return lambdas


def _table_if_given(
    data: object, target: str | None, A: Any, b: Any, roles: dict[str, Any], reading: dict[str, Any]
) -> Table | None:
    if data is not None and A is None and b is None:
        columns = {role: name for role, name in roles.items() if name is not None}
        return as_table(data, target, **reading, **columns)
    if A is None or b is None or data is not None or target is not None:
        raise mf.InputError("choose needs either A and b, or data and target.")
    if reading:
        raise mf.InputError(f"Arrays take no option {min(reading)!r}.")
    return None


def _best_of(
    tried: list[Recipe], data: Data, lambdas: mf.Array | None, rule: str, most: int | None,
    each: Callable[..., Iterator[Any]], progress: Callable[[int, int], None] | None,
) -> Choice:  # fmt: skip
    """The choice under the recipe whose least held-out error is least. Recipes differ in p."""
    choices: list[Choice] = []
    rows = data.learnt(data.folds.everything).arguments(data.folds.everything)
    count, shown = len(data.folds.test), 0

    def advance(share: float) -> None:
        nonlocal shown
        if progress and (done := int((len(choices) + share) * count)) > shown:
            shown = done
            progress(done, len(tried) * count)

    for recipe in tried:
        problem = recipe.pose(**rows, names=data.terms)
        validator = Validator(recipe, data, problem, each, advance)
        candidates, validation = _validated(validator, lambdas, rule, most)
        choices.append(Choice(recipe, rule, most, candidates, validation, data))
        if rule not in choices[-1].picks:
            raise mf.InputError(_why_no_model(rule, candidates, most))
    if len(choices) == 1:
        return choices[0]
    least = [float(choice.validation.mean[choice.picks["min"]]) for choice in choices]
    best = choices[int(np.argmin(least))]
    best.by_power.update(zip((choice.problem.p or 0 for choice in choices), least, strict=True))
    return best


def _validate_on_new_groups(
    choice: Choice, table: Table, split: Splitter, response: Response
) -> None:
    """Random folds hold out rows of known groups, which says little about new groups."""
    lambdas = choice.candidates.lambdas[[choice.index]]
    for name, keys in table.keys.items():
        if not np.ptp(keys):
            continue
        choice.notes.append(
            f"{name!r} repeats, so the rows seem to come in groups; to choose a model for new "
            f"ones, give --groups {name}."
        )
        grouped = data_of_table(table, split, response, name)
        validator = Validator(choice.recipe, grouped, choice.problem)
        choice.on_new_groups[name] = validator.extend(lambdas)


def _validated(
    validator: Validator, lambdas: mf.Array | None, rule: str, most: int | None
) -> tuple[Candidates, Validation]:
    problem, data = validator.problem, validator.data
    widths = [len(predictor.terms) for predictor in data.predictors]
    # The other rules, and a limit on the size, judge by the whole front.
    stops_early = rule in ("paired", "one-se", "min") and most is None and is_costly(problem)
    if lambdas is not None:
        validation = validator.extend(lambdas, closely=len(lambdas) >= RUNGS // 4)
    elif stops_early and (top := largest_lambda(problem)[0]) > 0:
        validation = _descended(validator, np.append(top, stretch(top, 0.5)), is_open=True)
    else:
        lambdas = ladder(problem, data.notes)
        if most is not None:
            lambdas = Candidates(problem, lambdas, widths).with_limit(most).lambdas
        validation = _descended(validator, lambdas, is_open=False)
    return Candidates(problem, validator.lambdas, widths, validator.whole), validation


def _descended(validator: Validator, lambdas: mf.Array, is_open: bool) -> Validation:
    """No ladder ends while the held-out error still falls.

    An open one also crosses a plateau, such as nearly dependent columns make. It goes on until the
    error has clearly risen with the size, or the model has used up much of the rows or the columns.
    """
    validation = validator.extend(lambdas, closely=len(lambdas) > 2)
    m, n = validator.problem.design.shape
    is_sparse = isinstance(validator.problem.system.matrix, Sparse)
    while (share := validator.lambdas[-1] / (lambdas[0] or 1)) > 1e-12:
        has_room = validator.size < min(m / 3, 0.9 * n) and not (is_sparse and share <= 1e-4)
        overfits = validator.size >= min(m / 10, 50) and validation.has_risen
        if not (validation.still_falls or (is_open and has_room and not overfits)):
            break
        decades = 0.25 if validator.resumes else 1.0
        validation = validator.extend(stretch(validator.lambdas[-1], decades))
    return validation


def _why_no_model(rule: str, candidates: Candidates, most: int | None) -> str:
    if most is not None and (least := int(candidates.variables.min())) > most:
        return (
            f"The simplest model has {mf.counted(least, 'variable')}, and max_variables is {most}."
        )
    if rule in ("aic", "bic"):
        return (
            f"The rule {rule!r} needs degrees of freedom, which Ridge has only for dense squares."
        )
    return f"The rule {rule!r} finds no model here, as none was solved in every fold."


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
