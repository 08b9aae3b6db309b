"""Anytime quality over a whole study: Moré and Wild's data profiles (2009), by hypervolume."""

import numpy as np
import pandas as pd

from moframe.studies.results import Results
from moframe.support.inputs import Array

TARGETS = (0.9, 0.99, 0.999)  # shares of the reference front's hypervolume


def followed(results: Results) -> pd.DataFrame:
    """The runs at the largest budget of those methods that have kept a record of their progress."""
    runs = results.final
    traced = np.array([len(results.curves[i]) > 0 for i in runs.index])
    untraced = runs.method[(runs.status == "finished") & ~traced]
    return runs[runs.method.isin(runs.method[traced]) & ~runs.method.isin(untraced)]


def costs(results: Results, target: float) -> dict[str, Array]:
    """By method, each run's evaluations to reach the target, over n + 1, or else infinity."""
    variables = {name: case["variables"] for name, case in results.manifest["problems"].items()}
    found = {}
    for method, runs in followed(results).groupby("method", sort=False):
        curves = (results.curves[i] for i in runs.index)
        spent = [curve[curve[:, 1] >= target, 0].min(initial=np.inf) for curve in curves]
        found[str(method)] = np.sort(spent / (runs.problem.map(variables).to_numpy(float) + 1))
    return found


def median_curve(curves: list[Array]) -> Array:
    """Rows (evaluations, hypervolume). A run that has ended keeps its last value."""
    counts = np.unique(np.vstack(curves)[:, 0])
    held = [np.append(0, c[:, 1])[np.searchsorted(c[:, 0], counts, "right")] for c in curves]
    return np.column_stack([counts, np.median(held, axis=0)])
