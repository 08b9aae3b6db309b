"""One figure for each problem: its fronts, their spread over the seeds, and what they cost."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from moframe.studies.looks import Look, add_legend, line, looks, plain_log_labels
from moframe.studies.profiles import median_curve
from moframe.studies.reference import Reference
from moframe.studies.results import Results
from moframe.support.inputs import Array
from moframe.support.pages import new_figure, plot_text, style

MOST_RUNS = 101  # of one method, from which its attainment surfaces are drawn
MOST_BANDS = 5  # more would hide one another
SHORTFALL = "1 − hypervolume"


class Series(NamedTuple):
    name: str
    look: Look
    runs: pd.DataFrame
    """At all budgets."""
    final: pd.DataFrame
    fronts: list[Array]
    """Of the final runs, from the worst to the best."""
    curves: list[Array]


def problem_figure(results: Results, problem: str) -> Figure:
    case, reference = results.manifest["problems"][problem], results.references[problem]
    names, signs = case["objectives"], np.array(case["signs"])
    everyone = _series(results, problem)
    figure = new_figure(12, 8)
    figure.set_layout_engine(None)  # to work one out would take as long as the drawing
    top = figure.add_gridspec(1, 2, left=0.07, right=0.98, bottom=0.47, top=0.88, wspace=0.2)
    bottom = figure.add_gridspec(1, 3, left=0.15, right=0.98, bottom=0.07, top=0.35, wspace=0.33)
    overlay = figure.add_subplot(top[0], projection="3d" if len(names) == 3 else None)
    _draw_overlay(overlay, everyone, reference, names, signs)
    _draw_attainment(style(figure.add_subplot(top[1]), *names[:2]), everyone, reference, signs)
    spread, by_evaluations, by_time = (figure.add_subplot(bottom[k]) for k in range(3))
    _draw_spread(spread, everyone)
    _draw_anytime(by_evaluations, everyone)
    _draw_cost(by_evaluations, everyone, "evaluations")
    _draw_cost(by_time, everyone, "seconds")
    entries = {series.name: series.look for series in everyone}
    add_legend(figure, entries | {"reference front": {"color": "0.7", "linestyle": "-"}})
    return figure


def attainment(fronts: list[Array], x: Array) -> Array:
    """Row k is the least second objective that k + 1 fronts reach with the first at most x."""
    reached = [
        np.where(F[:, :1] <= x, F[:, 1:2], np.inf).min(axis=0, initial=np.inf) for F in fronts
    ]
    return np.sort(reached, axis=0)


def _series(results: Results, problem: str) -> list[Series]:
    """Of the methods that found anything."""
    everyone = []
    runs, final = (frame[frame.problem == problem] for frame in (results.runs, results.final))
    for name, look in looks(results.manifest["methods"]).items():
        own = final[final.method == name].sort_values("hypervolume", kind="stable")
        if own.points.any():
            shown = own.index[np.linspace(0, len(own) - 1, min(len(own), MOST_RUNS)).astype(int)]
            curves = [results.curves[i] for i in shown]
            fronts = [results.minimized[i] for i in shown]
            everyone.append(Series(name, look, runs[runs.method == name], own, fronts, curves))
    return everyone


def _median(series: Series) -> Array:
    return series.fronts[len(series.fronts) // 2]


def _view(everyone: list[Series], reference: Reference) -> tuple[Array, Array]:
    """The reference front and the bulk of each method's, without the far strays."""
    medians = [np.median(np.vstack(series.fronts), axis=0) for series in everyone]
    low, high = reference.F.min(axis=0), np.vstack([reference.F, *medians]).max(axis=0)
    margin = 0.05 * np.maximum(high - low, reference.ranges)
    return low - margin, high + 2 * margin


def _draw_overlay(
    ax: Any, everyone: list[Series], reference: Reference, names: list[str], signs: Array
) -> None:
    ax.set_title("The median run's front")
    if len(names) > 3:
        style(ax, "", "share of the range").set_xticks(range(len(names)), [*map(plot_text, names)])
        for series in everyone:
            ax.plot(reference.scaled(_median(series)).T, color=series.look["color"], alpha=0.3)
        return
    high = _view(everyone, reference)[1]
    ax.plot(*(reference.sample * signs).T, ".", color="0.7", markersize=1.5, rasterized=True)
    for series, F in zip(everyone, map(_median, everyone), strict=True):
        ax.plot(*(F[(high >= F).all(axis=1)] * signs).T, linestyle="", **series.look)
    style(ax, *names[:2])
    if len(names) == 3:
        ax.set_zlabel(plot_text(names[2]))
        ax.view_init(elev=25, azim=35)


def _draw_attainment(ax: Axes, everyone: list[Series], reference: Reference, signs: Array) -> None:
    """With more objectives it is a slice: of points no worse in those than 3/4 of the reference."""
    (low, high), cut = _view(everyone, reference), np.quantile(reference.F, 0.75, axis=0)[2:]
    grid = np.linspace(low[0], high[0], 300)
    for series in everyone:
        levels = attainment([F[(F[:, 2:] <= cut).all(axis=1)] for F in series.fronts], grid)
        levels = np.minimum(levels[[0, (len(levels) - 1) // 2, -1]], 2 * high[1] - low[1])
        steps = np.r_[True, np.diff(levels[:, :-1]).any(axis=0), True]
        x, (best, median, worst) = grid[steps], levels[:, steps]
        look = {"color": series.look["color"], "alpha": 0.15, "linewidth": 0, "step": "post"}
        if len(everyone) <= MOST_BANDS:
            ax.fill_between(x * signs[0], best * signs[1], worst * signs[1], **look)
        ax.step(x * signs[0], median * signs[1], color=look["color"], where="post", linewidth=1.2)
    ax.set_ylim(*sorted(np.array([low[1], high[1]]) * signs[1]))
    ax.set_title(
        "Attainment: median"
        + ", best to worst" * (len(everyone) <= MOST_BANDS)
        + ", in a slice" * (len(signs) > 2)
    )


def _draw_spread(ax: Axes, everyone: list[Series]) -> None:
    for place, series in enumerate(everyone):
        values = _shortfalls(series.final.hypervolume)
        offsets = np.random.default_rng(0).uniform(-0.25, 0.25, len(values))
        ax.plot(values, place + offsets, linestyle="", rasterized=len(values) > 200, **series.look)
        ax.vlines(np.median(values), place - 0.4, place + 0.4, color="0.2")
    style(ax, SHORTFALL, "").set(title="Spread over the seeds", xscale="log")
    ax.set_yticks(range(len(everyone)), [plot_text(series.name, 22) for series in everyone])
    ax.invert_yaxis()
    plain_log_labels(ax.xaxis)


def _draw_anytime(ax: Axes, everyone: list[Series]) -> None:
    for series in everyone:
        counts, hypervolumes = median_curve(series.curves).T
        shown = hypervolumes > 0
        look = {
            "color": series.look["color"],
            "linestyle": line(series.final.plans_by_budget.tolist()),
        }
        ax.plot(counts[shown], _shortfalls(hypervolumes[shown]), linewidth=1.2, **look)


def _draw_cost(ax: Axes, everyone: list[Series], cost: str) -> None:
    for series in everyone:
        x, y = series.runs[cost].to_numpy(float).clip(1e-6), _shortfalls(series.runs.hypervolume)
        ax.plot(x, y, linestyle="", alpha=0.5, rasterized=len(x) > 200, **series.look)
    if not any(series.runs[cost].notna().any() for series in everyone):
        ax.set_axis_off()  # all fronts are other tools'
        return
    style(ax, cost, SHORTFALL).set(title=f"Quality against {cost}", xscale="log", yscale="log")
    plain_log_labels(ax.xaxis)
    plain_log_labels(ax.yaxis)


def _shortfalls(hypervolumes: ArrayLike) -> Array:
    return (1 - np.asarray(hypervolumes, np.float64)).clip(1e-6)
