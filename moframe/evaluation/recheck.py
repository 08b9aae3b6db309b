"""Whether stored evaluations still hold: by a stamp, and where that differs, by a call.

Most changes of code leave the outputs as they were. So another stamp only casts doubt, which
one design settles by giving its stored outputs again.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeAlias

import numpy as np

from moframe.evaluation.outcomes import Evaluation, Outcome, describe, place_of
from moframe.problems.base import Problem
from moframe.problems.named_outputs import fitted, output_names, values_of
from moframe.problems.variables import Designs
from moframe.support.inputs import Array

SAME = 1e-9  # of an output's size, by which another processor may round it otherwise
MOST_CALLS = 5  # of a function that does not repeat itself
NOISE = 4  # ranges of those calls; a stored value lies further out once in a thousand times

Calls: TypeAlias = Callable[[Array], Iterator[Outcome]]
"""One call after another at a design, for as long as they can be afforded."""


class Doubts:
    """A journal's evaluations, by the stamp under which they are known to hold."""

    def __init__(self) -> None:
        self._groups: dict[str, list[Evaluation]] = {}

    def add(self, stamp: str, evaluation: Evaluation) -> None:
        self._groups.setdefault(stamp, []).append(evaluation)

    def vouch(self, stamp: str) -> None:
        """A check under this one has confirmed all so far."""
        self._groups = {stamp: [e for group in self._groups.values() for e in group]}

    def witnesses(self, problem: Problem, is_covered: Callable[[str], bool]) -> list[Evaluation]:
        """Those to evaluate again, before the others may count."""
        doubtful = (group for stamp, group in self._groups.items() if not is_covered(stamp))
        return [witness for group in doubtful for witness in _telling(problem, group)]


def _telling(problem: Problem, evaluations: Sequence[Evaluation]) -> list[Evaluation]:
    """One design, and one for each further option that has no name to be known by.

    Different problems often agree at a bound or at the start. Of the designs that are away from
    those, it takes the latest on the front, where an error would matter most.
    """
    from moocore import is_nondominated

    worked = [e for e in evaluations if e.outcome.error is None]
    worked = [e for e in worked if problem.are_designs(e.x[None])[0]]
    if not worked:
        return []
    X, k = np.array([x for x, _ in worked]), problem.n_obj
    rows_of_values = (values_of(fitted(problem, o.outputs), o.outputs) for _, o in worked)
    F = np.array(
        [row[:k] if np.isfinite(row).all() else np.full(k, np.nan) for row in rows_of_values]
    )
    whole = ~np.isnan(F[:, 0])
    best = whole.copy()
    if whole.any():
        best[whole] = is_nondominated(F[whole])
    special = (problem.lower == X) | (problem.upper == X) | (problem.start == X)
    special[:, list(problem.choice_labels)] = False
    order = np.lexsort((best, -special.sum(axis=1), whole))[::-1]
    rows = {int(order[0])}
    for j, options in Designs(problem).options.items():
        if options.anonymous:
            rows.update(order[np.unique(X[order, j], return_index=True)[1]].tolist())
    return [worked[i] for i in sorted(rows)]


def discrepancy(problem: Problem, stored: Evaluation, calls: Calls) -> str | None:
    """A sentence on how the outputs differ from those stored, or None if they do not.

    A difference is confirmed by a second call. If that differs from the first, the function is
    noisy, and the stored outputs need only be within the scatter of a few calls.
    """
    x, (outputs, _, _) = stored
    names, place = output_names(fitted(problem, outputs)), place_of(problem, x)
    old, samples, failures = np.array([outputs[name] for name in names], float), [], 0
    verdict: str | None = f"The budget has ended before the call at {place}."
    for fresh, error, _ in islice(calls(x), MOST_CALLS):
        if error is not None:
            verdict, failures = f"At {place} the call now fails:\n{describe(error)}", failures + 1
            if failures > 1:
                break
            continue
        if output_names(fitted(problem, fresh)) != names:
            return f"At {place} the constraints now give another number of values."
        samples.append([fresh[name] for name in names])
        new = np.array(samples, float)
        with np.errstate(all="ignore"):
            scatter = np.nan_to_num(np.ptp(new, axis=0), posinf=0)
            close = np.abs(new.mean(axis=0) - old) <= SAME * np.abs(old) + NOISE * scatter
        # An output that was skipped for a broken limit says nothing.
        differs = ~((close & np.isfinite(old)) | (new[-1] == old) | np.isnan(old))
        if not differs.any():
            return None
        j = int(differs.argmax())
        verdict = f"At {place}, {names[j]} was {old[j]:.12g} and is now {new[-1, j]:.12g}."
        if len(samples) > 1 and not scatter.any():
            break
    return verdict


def first_discrepancy(
    problem: Problem, witnesses: Iterable[Evaluation], calls: Calls
) -> str | None:
    return next(filter(None, (discrepancy(problem, witness, calls) for witness in witnesses)), None)
