"""One figure for each problem: its fronts, their spread over the seeds, and what they cost."""

from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from moframe.inputs import Array
from moframe.pages import new_figure, plot_text, style
from moframe.studies.results import Results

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
    ax = figure.add_subplot(top[0], projection="3d" if len(names) == 3 else None)
    ax.set_title("The median run's front")
    if len(names) > 3:
        style(ax, "", "share of the range").set_xticks(
            range(len(names)), list(map(plot_text, names))
        )
        for series in everyone:
            ax.plot(reference.scaled(_median(series)).T, color=series.look["color"], alpha=0.3)
    else:
        ax.plot(*(reference.sample * signs).T, ".", color="0.7", markersize=1.5, rasterized=True)
        for series in everyone:
            ax.plot(*(_median(series) * signs).T, linestyle="", **series.look)
        ax.set(
            **{f"{axis}label": plot_text(name) for axis, name in zip("xyz", names, strict=False)}
        )
        if len(names) == 2:
            style(ax, *names)
        else:
            ax.view_init(elev=25, azim=35)  # type: ignore[attr-defined]

    ax = style(figure.add_subplot(top[1]), *names[:2])
    ax.set_title("Attainment: median, best to worst" + ", in projection" * (len(names) > 2))
    _draw_attainment(ax, everyone, signs[:2])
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


def _draw_attainment(ax: Axes, everyone: list[Series], signs: Array) -> None:
    firsts = np.concatenate([F[:, 0] for series in everyone for F in series.fronts])
    x = np.linspace(firsts.min(), firsts.max(), 400)
    highest = max(F[:, 1].max(initial=-np.inf) for series in everyone for F in series.fronts)
    for series in everyone:
        levels, colour = attainment(series.fronts, x), series.look["color"]
        best, worst = np.minimum(levels[[0, -1]], highest) * signs[1]
        ax.fill_between(
            x * signs[0], best, worst, color=colour, alpha=0.15, linewidth=0, step="post"
        )
        median = levels[(len(levels) - 1) // 2] * signs[1]
        ax.step(x * signs[0], median, color=colour, where="post", linewidth=1.2)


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
