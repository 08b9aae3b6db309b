"""One figure for each problem: its fronts, their spread over the seeds, and what they cost."""

from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from moframe.studies.reference import Reference
from moframe.studies.results import Results
from moframe.support.inputs import Array
from moframe.support.pages import new_figure, plot_text, style

MOST_RUNS = 101  # of one method, from which its attainment surfaces are drawn
SHORTFALL = "1 − hypervolume"


class Series(NamedTuple):
    name: str
    look: dict[str, Any]
    runs: pd.DataFrame
    """At all budgets."""
    final: pd.DataFrame
    fronts: list[Array]
    """Of the final runs, from the worst to the best."""


def problem_figure(results: Results, problem: str) -> Figure:
    case, reference = results.manifest["problems"][problem], results.references[problem]
    names, signs = case["objectives"], np.array(case["signs"])
    everyone = _series(results, problem)
    figure = new_figure(12, 7.6)
    rows = figure.add_gridspec(2, height_ratios=[4, 3])
    top, bottom = rows[0].subgridspec(1, 2), rows[1].subgridspec(1, 3)
    overlay = figure.add_subplot(top[0], projection="3d" if len(names) == 3 else None)
    _draw_overlay(overlay, everyone, reference, names, signs)
    _draw_attainment(style(figure.add_subplot(top[1]), *names[:2]), everyone, reference, signs)
    spread, by_evaluations, by_time = (figure.add_subplot(bottom[k]) for k in range(3))
    _draw_spread(spread, everyone)
    _draw_cost(by_evaluations, everyone, "evaluations")
    _draw_cost(by_time, everyone, "seconds")

    handles = [Line2D([], [], linestyle="", **series.look) for series in everyone]
    handles.append(Line2D([], [], color="0.7", linewidth=2))
    labels = [*(plot_text(series.name) for series in everyone), "reference front"]
    figure.legend(handles, labels, loc="outside upper center", ncols=6, frameon=False)
    return figure


def attainment(fronts: list[Array], x: Array) -> Array:
    """Row k is the least second objective that k + 1 fronts reach with the first at most x."""
    reached = [
        np.where(F[:, :1] <= x, F[:, 1:2], np.inf).min(axis=0, initial=np.inf) for F in fronts
    ]
    return np.sort(reached, axis=0)


def _series(results: Results, problem: str) -> list[Series]:
    """Of the methods that found anything. Each keeps its look from one problem to the next."""
    everyone = []
    runs, final = (frame[frame.problem == problem] for frame in (results.runs, results.final))
    for k, (name, marker) in enumerate(zip(results.manifest["methods"], cycle("os^vD<>PX*h"))):
        own = final[final.method == name].sort_values("hypervolume", kind="stable")
        if own.points.any():
            shown = own.run.iloc[np.linspace(0, len(own) - 1, min(len(own), MOST_RUNS)).astype(int)]
            look = {"color": f"C{k}", "marker": marker, "markersize": 4.5, "fillstyle": "none"}
            fronts = [results.minimized(problem, key) for key in shown]
            everyone.append(Series(name, look, runs[runs.method == name], own, fronts))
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
    x = np.linspace(low[0], high[0], 600)
    for series in everyone:
        levels = attainment([F[(F[:, 2:] <= cut).all(axis=1)] for F in series.fronts], x)
        best, median, worst = np.minimum(
            levels[[0, (len(levels) - 1) // 2, -1]], 2 * high[1] - low[1]
        )
        look = {"color": series.look["color"], "alpha": 0.15, "linewidth": 0, "step": "post"}
        ax.fill_between(x * signs[0], best * signs[1], worst * signs[1], **look)
        ax.step(x * signs[0], median * signs[1], color=look["color"], where="post", linewidth=1.2)
    ax.set_ylim(*sorted(np.array([low[1], high[1]]) * signs[1]))
    ax.set_title("Attainment: median, best to worst" + ", in a slice" * (len(signs) > 2))


def _draw_spread(ax: Axes, everyone: list[Series]) -> None:
    for place, series in enumerate(everyone):
        values = _shortfalls(series.final)
        offsets = np.random.default_rng(0).uniform(-0.25, 0.25, len(values))
        ax.plot(values, place + offsets, linestyle="", rasterized=len(values) > 200, **series.look)
        ax.vlines(np.median(values), place - 0.4, place + 0.4, color="0.2")
    style(ax, SHORTFALL, "").set(title="Spread over the seeds", xscale="log")
    ax.set_yticks(range(len(everyone)), [plot_text(series.name, 22) for series in everyone])
    ax.invert_yaxis()
    _thin_labels(ax.xaxis, ax.get_xlim())


def _draw_cost(ax: Axes, everyone: list[Series], cost: str) -> None:
    for series in everyone:
        runs = series.runs[series.runs.status == "finished"]
        runs = runs.assign(x=runs[cost].astype(float).clip(lower=1e-6), y=_shortfalls(runs))
        ax.plot(runs.x, runs.y, linestyle="", alpha=0.5, rasterized=len(runs) > 200, **series.look)
        medians = runs.groupby("max_evaluations")[["x", "y"]].median()
        ax.plot(medians.x, medians.y, color=series.look["color"])
    style(ax, cost, SHORTFALL).set(title=f"Quality against {cost}", xscale="log", yscale="log")
    _thin_labels(ax.xaxis, ax.get_xlim())
    _thin_labels(ax.yaxis, ax.get_ylim())


def _shortfalls(runs: pd.DataFrame) -> Array:
    return np.asarray(np.maximum(1 - runs.hypervolume, 1e-6))


def _thin_labels(axis: Any, limits: tuple[float, float]) -> None:
    """Plain numbers on a log axis: few enough to fit, and at least two however short it is."""
    from matplotlib import ticker

    decades = np.log10(limits[1] / limits[0])
    steps = ticker.LogLocator(subs=[1] if decades > 2 else [1, 3], numticks=6)
    axis.set_major_locator(steps if decades > 1 else ticker.MaxNLocator(3))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(ticker.NullLocator())
