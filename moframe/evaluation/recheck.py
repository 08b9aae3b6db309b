"""Whether stored evaluations still hold: by their stamps, and where those differ, by a call.

Most changes of code leave the outputs as they were. So another stamp only casts doubt, which a
design settles by giving its stored outputs again.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from numbers import Real
from typing import TypeAlias

import numpy as np

from moframe.evaluation.journal import Kind, Line
from moframe.evaluation.outcomes import Evaluation, Outcome, describe, place_of
from moframe.evaluation.stamps import Stamp
from moframe.problems.base import Problem
from moframe.problems.coding import absent
from moframe.problems.named_outputs import fitted, output_names, values_of
from moframe.problems.tolerances import SAME, breaks_inequality
from moframe.support.inputs import Array

MOST_CALLS = 9  # of a function that does not repeat itself
NOISE = 4  # ranges of those calls; by chance, a stored value hardly ever lies further out
MOST_WITNESSES = 10  # for one stamp

Calls: TypeAlias = Callable[[Array], Iterator[Outcome]]
"""One call after another at a design, for as long as they can be afforded."""


class Refuted(Exception):
    """A stored design now gives other outputs."""


class Unchecked(Exception):
    """The call has failed or could not be afforded, which says nothing of the stored outputs."""


def recheck(
    problem: Problem, lines: Iterable[Line], stamp: Stamp, calls: Calls
) -> list[Evaluation]:
    """Confirm the lines that the present stamp does not cover. Returns those evaluated again."""
    groups: dict[str, list[Evaluation]] = {}
    for evaluation, kind, earlier in lines:
        if kind is Kind.CHECKED:
            groups = {earlier: [e for group in groups.values() for e in group]}
        elif kind is not Kind.PENDING and evaluation.outcome.error is None:
            groups.setdefault(earlier, []).append(evaluation)
    witnesses = []
    for group in (group for earlier, group in groups.items() if not stamp.covers(earlier)):
        for witness in _witnesses(problem, group):
            _confirm(problem, witness, group, calls)
            witnesses.append(witness)
    return witnesses


def _witnesses(problem: Problem, group: Sequence[Evaluation]) -> list[Evaluation]:
    """One design, or as many as take each option and each branch: those have data of their own.

    Different problems often agree at a bound or at the start. Of the designs that are away from
    those, the latest on the front comes first, where an error would matter most.
    """
    from moocore import is_nondominated

    if not (group := [e for e in group if problem.are_designs(e.x[None])[0]]):
        return []
    X, k = np.array([x for x, _ in group]), problem.n_obj
    values = [values_of(fitted(problem, o.outputs), o.outputs) for _, o in group]
    whole = np.array([np.isfinite(row).all() for row in values])
    best = whole.copy()
    if whole.any():
        best[whole] = is_nondominated(np.array([row[:k] for row in values])[whole])
    special = (problem.lower == X) | (problem.upper == X) | (problem.start == X)
    special[:, list(problem.choice_labels)] = False
    order = np.lexsort((best, -special.sum(axis=1), whole))[::-1]

    lacking = absent(problem.variable_conditions, X)
    words = [
        j
        for j, labels in problem.choice_labels.items()
        if j not in problem.choice_orders or not all(isinstance(label, Real) for label in labels)
    ]
    traits = [np.ones((len(X), 1), bool), lacking, ~lacking]
    traits += [(X[:, [j]] == np.unique(X[:, j])) & ~lacking[:, [j]] & whole[:, None] for j in words]
    unmet, rows = np.hstack(traits)[order], list[int]()
    while unmet.any() and len(rows) < MOST_WITNESSES:
        rows.append(int(unmet.sum(axis=1).argmax()))
        unmet = unmet & ~unmet[rows[-1]]
    return [group[i] for i in order[rows]]


def _confirm(
    problem: Problem, stored: Evaluation, group: Sequence[Evaluation], calls: Calls
) -> None:
    """A difference takes a second call. If that differs from the first, the function is noisy.

    The stored outputs then need only lie within the scatter of a few calls.
    """
    x, (outputs, _, _) = stored
    names, place = output_names(fitted(problem, outputs)), place_of(problem, x)
    old = np.array([outputs[name] for name in names], float)
    others = np.array([[o.outputs.get(name, 0) for name in names] for _, o in group], float)
    sizes = np.fmax(np.abs(old), np.median(np.abs(np.nan_to_num(others)), axis=0))
    samples, failures = list[list[float]](), 0
    verdict: Exception = Unchecked("The budget leaves no call for that.")
    for fresh, error, _ in islice(calls(x), MOST_CALLS):
        if error is not None:
            if not samples:
                verdict = Unchecked(f"At {place} the call now fails:\n{describe(error)}")
            if (failures := failures + 1) > 1:
                break
            continue
        if output_names(fitted(problem, fresh)) != names:
            raise Refuted(f"At {place} the constraints now give another number of values.")
        sample = np.array([fresh[name] for name in names], float)
        sized = fitted(problem, fresh)
        if breaks_inequality(sized, values_of(sized, fresh)):  # as noise may make it do this time
            sample = np.where(np.isnan(sample), old, sample)
        samples.append(sample.tolist())
        new = np.array(samples, float)
        with np.errstate(all="ignore"):
            scatter = np.nan_to_num(np.ptp(new, axis=0), posinf=0)
            close = np.abs(new.mean(axis=0) - old) <= SAME * sizes + NOISE * scatter
        # An output that was skipped for a broken limit says nothing.
        differs = ~((close & np.isfinite(old)) | (new[-1] == old) | np.isnan(old))
        if not differs.any():
            return
        j = int(differs.argmax())
        verdict = Refuted(f"At {place}, {names[j]} was {old[j]:.12g} and is now {new[-1, j]:.12g}.")
        rounded = all(
            float(f"{value:.6g}") == value for value in (*new[-1, differs], *old[differs])
        )
        if len(samples) > 1 and not (scatter.any() or rounded):  # counts may repeat by chance
            break
    raise verdict
