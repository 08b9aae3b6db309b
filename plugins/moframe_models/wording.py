"""What the terminal and the report both say of a choice."""

from typing import NamedTuple

import numpy as np

import moframe as mf
from moframe_models.rules import RULES
from moframe_models.selection import Selection


class Term(NamedTuple):
    name: str
    coefficient: float
    standardized: float
    """The change in the prediction for one standard deviation of the predictor."""


def title(choice: Selection) -> str:
    p = choice.problem.p
    name = f"LMP-L1 (p = {p:g})" if choice.kind == "lmp-l1" else choice.kind.capitalize()
    return f"{name} for {choice.data.target}"


def verdict(choice: Selection) -> list[str]:
    """Which rule chose, and how well its model predicts."""
    validation, i, most = choice.validation, choice.index, choice.max_variables
    limit = "" if most is None else f", among those of at most {mf.counted(most, 'variable')}"
    sentences = [
        f"Chosen by the rule {choice.rule}: {RULES[choice.rule]}{limit}.",
        f"It uses {choice.candidates.variables[i]} of "
        f"{mf.counted(len(choice.data.predictors), 'variable')}, "
        f"at λ = {choice.candidates.lambdas[i]:.4g}.",
    ]
    if len(validation.errors) == 0:
        return [*sentences, "There are too few rows to hold any out."]
    error, simplest = validation.mean[i], validation.mean[0]
    root = "" if validation.robust else f" (root {error**0.5:.4g})"
    sentences.append(
        f"Held-out {validation.score}: {error:.5g} ± {_rough(validation.standard_error[i])}{root}, "
        f"in {choice.data.folds.description}. The simplest model has {simplest:.5g}."
    )
    if choice.by_power:
        tried = ", ".join(f"{error:.5g} at {p:g}" for p, error in choice.by_power.items())
        sentences.append(f"p = {choice.problem.p:g} has the least held-out error: {tried}.")
    return sentences


def terms(choice: Selection) -> list[Term]:
    """Those that the model uses, the strongest first."""
    x, problem = choice.candidates.coefficients[choice.index], choice.problem
    names, standardized = problem.variable_names[problem.intercept :], x * deviations(choice)
    order = np.argsort(-np.abs(standardized), kind="stable")
    return [Term(names[j], x[j], standardized[j]) for j in order if x[j]]


def deviations(choice: Selection) -> mf.Array:
    if choice.problem.standardize:
        return choice.problem.design.units
    A = choice.data.glimpse.A
    return np.asarray(np.sqrt(np.maximum((A * A).mean(axis=0) - A.mean(axis=0) ** 2, 0)))


def _rough(value: float) -> str:
    return "unknown" if np.isnan(value) else f"{float(f'{value:.2g}'):g}"


def alternatives(choice: Selection) -> list[list[str]]:
    """A heading, and a row for what each rule would choose."""
    rows = choice.to_frame().iloc[list(choice.picks.values())]
    return [["rule", "λ", "variables", "held-out error", "±"]] + [
        [rule, f"{row['lambda']:.4g}", f"{row.variables:.0f}", f"{row.error:.5g}", _rough(row.se)]
        for rule, (_, row) in zip(choice.picks, rows.iterrows(), strict=True)
    ]
