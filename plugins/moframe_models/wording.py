"""What the terminal and the report say of a choice."""

from collections import Counter
from operator import add
from typing import NamedTuple

import numpy as np

import moframe as mf
from moframe_models.diagnostics import auc, separating_terms
from moframe_models.samples import Rows
from moframe_models.selection import RULES, Selection
from moframe_models.validation import Validation
from moframe_regression import Squared

EVENTS_PER_TERM = 10  # Peduzzi et al., Journal of Clinical Epidemiology 49, 1996
SHOWN = 20  # coefficients, and notes


class Term(NamedTuple):
    column: int
    name: str
    coefficient: float
    standardized: float
    """The change in the prediction for one standard deviation of the predictor."""


def title(choice: Selection) -> str:
    recipe = choice.recipe
    name = "LMP-L1" if recipe.model == "lmp-l1" else recipe.model.replace("-", " ").capitalize()
    details = []
    if recipe.loss_name == "power":
        details.append(f"p = {choice.problem.p:g}")
    elif recipe.loss_name != "squared":
        details.append(f"{recipe.loss_name} loss")
    details += [f"{option} = {value}" for option, value in recipe.options.items()]
    name += f" ({', '.join(details)})" if details else ""
    return f"{name} for {target(choice)}"


def target(choice: Selection) -> str:
    data = choice.data
    if data.classes:
        return f"{data.target} = {data.classes[1]}"
    return f"log {data.target}" if data.logarithm else data.target


def verdict(choice: Selection) -> list[str]:
    """Which rule chose, and how well its model predicts."""
    validation, i, most = choice.validation, choice.index, choice.max_variables
    limit = "" if most is None else f", among those of at most {mf.counted(most, 'variable')}"
    sentences = [
        f"Chosen by the rule {choice.rule}: {RULES[choice.rule]}{limit}.",
        f"It uses {choice.candidates.variables[i]} of "
        f"{mf.counted(len(choice.data.predictors), 'variable')}, "
        f"at λ = {mf.readable(choice.candidates.lambdas[i], 4)}.",
    ]
    if choice.recipe.loss.link == "logit":
        sentences += _on_classes(choice)
    if len(validation.errors) == 0:
        return [*sentences, "There are too few rows to hold any out."]
    sentences += _accuracy(choice, validation, i, f"in {choice.data.folds.description}")
    if choice.data.classes and not np.isnan(area := auc(choice.held_out)):
        sentences.append(f"Held-out AUC: {area:.3f}.")
    if groups := {name: v for name, v in choice.on_new_groups.items() if len(v.errors)}:
        known = mf.listed(map(repr, groups))
        sentences.append(f"That holds for groups of {known} that the model knows.")
    for name, grouped in groups.items():
        sentences += _accuracy(choice, grouped, 0, f"for new groups of {name!r}")
    if choice.by_power:
        tried = ", ".join(f"{mf.readable(e, 5)} at {p:g}" for p, e in choice.by_power.items())
        sentences.append(f"p = {choice.problem.p:g} has the least held-out error: {tried}.")
    return sentences


def _on_classes(choice: Selection) -> list[str]:
    data, used = choice.data, len(terms(choice))
    counts, are_repeated = data.gather(_outcomes, add)
    if data.classes:
        names = [
            f"{'row' if n == 1 else 'rows'} of {c!r}"
            for n, c in zip(counts, data.classes, strict=True)
        ]
    elif are_repeated:
        names = ["failures", "successes"]
    else:  # shares without their trials
        return []
    start = "Counted by their weights, the data has" if are_repeated else "The data has"
    sentences = [f"{start} {counts[1]:,} {names[1]} and {counts[0]:,} {names[0]}."]
    if min(counts) < (needed := EVENTS_PER_TERM * max(used, 2)):
        sentences.append(
            f"The rarer are too few: with under {needed:,}, expect other data to give another "
            "model and another error."
        )
    if data.classes and (apart := data.gather(separating_terms, list.__add__)):
        sentences.append(
            f"The classes are separated by {mf.listed(repr(data.terms[j]) for j in apart)}: beyond "
            "some value, all rows are of one class. Check that this is known before the outcome is."
        )
    return sentences


def _outcomes(_: int, rows: Rows) -> tuple[list[int], bool]:
    """How many are 0 and 1, and whether that goes by the weights. Whole ones repeat their rows."""
    weights = rows.weights
    repeats = np.ones(len(rows.b)) if weights is None or (weights % 1).any() else weights
    return [round(float(repeats @ b)) for b in (1 - rows.b, rows.b)], repeats is weights


def _accuracy(choice: Selection, validation: Validation, i: int, where: str) -> list[str]:
    error, explained = validation.mean[i], validation.explained[i]
    squares = isinstance(validation.loss, Squared)
    root = f" (root {mf.readable(error**0.5, 4)})" if squares else ""
    sentences = [
        f"Held-out {validation.score}: {mf.readable(error, 5)} ± "
        f"{_rough(validation.standard_error[i])}{root}, {where}."
    ]
    if explained < -9:
        sentences.append(
            "That is over ten times the error without predictors; look for a wrong value in one."
        )
    elif squares and not np.isnan(explained):
        sentences.append(f"Held-out R²: {explained:.3f}.")
    elif choice.candidates.variables[choice.index] and not np.isnan(explained):
        change = f"{abs(explained):.1%} {'less' if explained >= 0 else 'more'}"
        sentences.append(f"That is {change} than without predictors.")
    return sentences


def terms(choice: Selection) -> list[Term]:
    """Those that the model uses, the strongest first."""
    x, problem = choice.candidates.coefficients[choice.index], choice.problem
    names = problem.variable_names[problem.intercept :]
    standardized = x * deviations(choice)
    order = np.argsort(-np.abs(standardized), kind="stable")
    return [Term(j, names[j], x[j], standardized[j]) for j in order if x[j]]


def deviations(choice: Selection) -> mf.Array:
    problem = choice.problem
    if problem.standardize:
        return problem.system.units[problem.intercept :]
    weight = choice.data.sample.part_weights.sum() if problem.p == 2 else problem.n_rows
    return np.asarray(problem.system.lengths[problem.intercept :] / weight**0.5)


def _rough(value: float) -> str:
    return "unknown" if np.isnan(value) else mf.readable(value, 2)


def formula(choice: Selection) -> str:
    """How the terms make a prediction."""
    model = choice.model
    parts = "The terms"
    if offset := model.offset:
        parts += f" and {'the logarithm of ' if offset.is_exposure else ''}{offset.name!r}"
    if model.link == "logit":
        return f"{parts} add up to the log-odds."
    if model.link == "identity":
        return f"{parts} add up to the prediction."
    if model.factor == 1:
        return f"{parts} add up to the logarithm of the prediction."
    factor = mf.readable(model.factor, 6)
    return f"{parts} add up to a logarithm; its exponential times {factor} predicts the mean."


def alternatives(choice: Selection) -> list[list[str]]:
    """A heading, and a row for what each rule would choose."""
    candidates, validation = choice.candidates, choice.validation
    return [["rule", "point", "λ", "variables", "held-out error", "±"]] + [
        [
            rule,
            str(choice.point(i).row + 1),
            mf.readable(candidates.lambdas[i], 4),
            str(candidates.variables[i]),
            mf.readable(validation.mean[i], 5),
            _rough(validation.standard_error[i]),
        ]
        for rule, i in choice.picks.items()
    ]


def print_summary(choice: Selection, front: mf.Front) -> None:
    """For the terminal. `front` is that of front.csv."""
    problem = choice.problem
    used = terms(choice)
    statuses = ", ".join(f"{n} {s}" for s, n in Counter(front.members.status.tolist()).items())
    notes = choice.notes[:SHOWN]
    if len(choice.notes) > SHOWN:
        notes.append("The report has more notes.")
    lines = [
        f"{title(choice)}: {mf.counted(problem.n_rows, 'row')}, "
        f"{mf.counted(problem.n_predictors, 'predictor')}",
        *(f"  {note}" for note in notes),
        f"front.csv has {mf.counted(len(front), 'model')} by {front.solver} ({statuses}).",
        "",
        *verdict(choice),
        f"Among the {len(choice.front)} candidates, the model is point "
        f"{choice.point(choice.index).row + 1} of front.html; `moframe predict --point` takes any "
        "other.",
        "",
    ]
    print("\n".join(map(mf.printable, lines)))
    rows = [
        [t.name, mf.readable(t.coefficient), mf.readable(t.standardized, 4)] for t in used[:SHOWN]
    ]
    rows.insert(0, ["(intercept)", mf.readable(choice.model.intercept), ""])
    if len(used) > SHOWN:
        rows.append([f"and {len(used) - SHOWN} more", "", ""])
    mf.print_table(["term", "coefficient", "per standard deviation"], rows, words=[0])
    print(mf.printable(formula(choice)))
    print()
    heading, *picks = alternatives(choice)
    mf.print_table(heading, picks, words=[0])
    print()
