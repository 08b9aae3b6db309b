"""The rules that pick one of the candidates. These run from the simplest, so ties go to that."""

import numpy as np

import moframe as mf
from moframe_models.candidates import Candidates
from moframe_models.folds import Mask
from moframe_models.validation import Validation

CLEARLY = 2  # standard errors of a model's differences from the best, fold by fold
RULES = {
    "paired": "the simplest model within one standard error of the best, and not clearly worse "
    "fold by fold",
    "one-se": "the simplest model within one standard error of the least held-out error",
    "min": "the least held-out error",
    "aic": "the least Akaike information criterion",
    "bic": "the least Bayesian information criterion",
    "knee": "the knee of the front",
}


def scores(candidates: Candidates, validation: Validation) -> dict[str, mf.Array]:
    """What each rule but "paired" and "one-se" minimizes."""
    F = candidates.front.points.f
    ranges = np.nanmax(F, axis=0) - np.nanmin(F, axis=0)
    return {
        "min": validation.mean,
        "aic": candidates.criterion(2),
        "bic": candidates.criterion(np.log(candidates.problem.n_rows)),
        "knee": (F - np.nanmin(F, axis=0)) @ (1 / np.where(ranges > 0, ranges, 1)),
    }


def picks(scores: dict[str, mf.Array], validation: Validation, allowed: Mask) -> dict[str, int]:
    """The candidate of each rule that can be applied."""
    chosen = {}
    for rule, values in scores.items():
        usable = allowed & np.isfinite(values)
        if usable.any():
            least = values[usable].min()
            chosen[rule] = int((usable & (values <= least + 1e-12 * abs(least))).argmax())
    if len(allowed) == 1 and allowed[0]:
        return dict.fromkeys(RULES, 0)
    if len(validation.errors) == 0 and allowed[0]:  # nothing speaks for more than the simplest
        chosen |= dict.fromkeys(("paired", "one-se", "min"), 0)
    elif (best := chosen.get("min")) is not None:
        near = validation.mean <= validation.mean[best] + validation.margin(best)
        near[best] = True  # one fold gives no standard error
        chosen["one-se"] = int((allowed & near).argmax())
        worse = validation.mean > validation.mean[best] + CLEARLY * validation.paired_error(best)
        chosen["paired"] = int((allowed & near & ~worse).argmax())
    return {rule: chosen[rule] for rule in RULES if rule in chosen}
