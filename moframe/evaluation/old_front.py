"""Which earlier designs are most worth a new call, where their outputs are not all known."""

from collections.abc import Sequence
from math import nan

import numpy as np

from moframe.evaluation.outcomes import Evaluation
from moframe.problems.base import Problem
from moframe.problems.named_outputs import output_names, values_of
from moframe.problems.tolerances import violations

NEARLY_MET = 1e-6  # of an equality's largest error


def front_of(problem: Problem, evaluations: Sequence[Evaluation]) -> list[Evaluation]:
    """By the outputs that they have. The ends come first, and each next one is the farthest."""
    from moocore import is_nondominated

    if not evaluations:
        return []
    lacking, k = dict.fromkeys(output_names(problem), nan), problem.n_obj
    values = np.array([values_of(problem, lacking | dict(o.outputs)) for _, o in evaluations])
    F = values[:, :k][:, np.isfinite(values[:, :k]).any(axis=0)]
    excess = np.nan_to_num(violations(problem, values))
    errors = excess[:, problem.n_ieq_constr :]
    errors[errors <= NEARLY_MET * errors.max(axis=0)] = 0
    rows = np.flatnonzero(np.isfinite(F).all(axis=1) & ~excess.any(axis=1))
    if F[rows].size == 0:
        return [evaluations[i] for i in rows[::-1]]
    rows = rows[is_nondominated(np.tile(F[rows], 2 if F.shape[1] == 1 else 1))]
    F = F[rows] / (np.ptp(F[rows], axis=0) + 1e-300)
    order = list(dict.fromkeys(F.argmin(axis=0).tolist()))
    distances = np.linalg.norm(F[:, None] - F[order], axis=2).min(axis=1)
    while distances.max() > 0:
        order.append(int(distances.argmax()))
        distances = np.minimum(distances, np.linalg.norm(F - F[order[-1]], axis=1))
    return [evaluations[i] for i in rows[order]]
