"""Subproblems whose answers lie near a wanted place on the front."""

from dataclasses import replace

import numpy as np

from moframe.problems.subproblem import Subproblem
from moframe.runs.run import Run
from moframe.support.inputs import Array


def between(run: Run, corners: Array, ranges: Array, hint: Array | None = None) -> Subproblem:
    """The scalarization's subproblem for the gap between two objective vectors."""
    scalarization = run.plan.scalarization
    subproblem = scalarization.subproblem(run.problem, scalarization.aim(corners))
    return replace(subproblem, hint=hint, ranges=ranges)


def through(run: Run, x: Array, widths: Array, ranges: Array) -> Subproblem:
    """Start at x, and aim at its objectives.

    For a mix of points they are nearer the front than the mix of the objectives, which as bounds
    would be so loose that every answer drifts towards the first end.
    """
    f = run.evaluate(x[None]).values[0, : run.problem.n_obj]
    return between(run, f + np.outer([-0.5, 0.5], widths), ranges, x)


def widened(corners: Array, ranges: Array) -> Array:
    """The corners, moved apart in any objective in which they nearly agree."""
    widths = np.ptp(corners, axis=0) / ranges
    lacking = np.maximum(0.01 * widths.max() - widths, 0) * ranges
    raised = corners.copy()
    raised[corners.argmax(axis=0), np.arange(len(widths))] += lacking
    return raised


def round_size(found: int) -> int:
    """How many points to place before looking at all of them again.

    Each look takes time in proportion to their number, so the rounds grow with it.
    """
    return max(found // 16, 1) if found > 64 else 1
