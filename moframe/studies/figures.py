"""A study's figures: one for each problem, the critical-difference diagram, and the data profiles.

A method keeps its look from one to the next.
"""

from collections.abc import Iterable, Mapping
from itertools import cycle
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from moframe.studies.reference import Reference
from moframe.studies.scores import TARGETS, Results
from moframe.studies.statistics import critical_difference, ranks_by_problem, undecided
from moframe.support.inputs import Array
from moframe.support.pages import new_figure, plot_text, style

Look = dict[str, Any]

MOST_RUNS = 101  # of one method, from which its attainment surfaces are drawn
MOST_BANDS = 5  # more would hide one another
LEGEND_WIDTH = 145  # characters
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
    case, reference = results.manifest.problems[problem], results.references[problem]
    names, signs = case.objectives, np.array(case.signs)
    everyone = _series(results, problem)
    figure = new_figure(12, 8)
    figure.set_layout_engine(None)  # to work one out would take as long as the drawing
    top = figure.add_gridspec(1, 2, left=0.07, right=0.98, bottom=0.47, top=0.88, wspace=0.2)
    bottom = figure.add_gridspec(1, 3, left=0.15, right=0.98, bottom=0.07, top=0.35, wspace=0.33)
    overlay = figure.add_subplot(top[0], projection="3d" if len(names) == 3 else None)
    _draw_overlay(overlay, everyone, reference, names, signs)
    _draw_attainment(figure.add_subplot(top[1]), everyone, reference, names, signs)
    spread, by_evaluations, by_time = (figure.add_subplot(bottom[k]) for k in range(3))
    _draw_spread(spread, everyone)
    _draw_anytime(by_evaluations, everyone)
    _draw_cost(by_evaluations, everyone, "evaluations")
    _draw_cost(by_time, everyone, "seconds")
    entries = {series.name: series.look for series in everyone}
    _add_legend(figure, entries | {"reference front": {"color": "0.7", "linestyle": "-"}})
    return figure


def critical_difference_diagram(results: Results) -> Figure | None:
    """Demšar's diagram (2006). Its bars follow the pairs' own tests (Benavoli et al., 2016).

    Whether two mean ranks differ by Nemenyi's distance also depends on the other methods.
    """
    ranks = ranks_by_problem(results.final, "hypervolume")
    if min(ranks.shape) < 2:
        return None
    means = ranks.mean().sort_values(kind="stable")
    k = len(means)
    bars = undecided(means.index.tolist(), results.tests)
    top = 0.3 + 0.3 * len(bars)
    rows = (k + 1) // 2  # of names on each side
    figure = new_figure(10, 1.3 + 0.3 * (top + rows))
    look = _looks(results.manifest.methods)
    margin = (k - 1) / 30
    ax = figure.add_subplot()
    ax.set_axis_off()
    ax.plot([1, k], [0, 0], color="0.2", linewidth=1)
    for rank in range(1, k + 1, 1 + k // 25):
        ax.plot([rank, rank], [0, -0.2], color="0.2", linewidth=1)
        ax.text(rank, -0.35, str(rank), ha="center")
    for place, (name, mean) in enumerate(zip(means.index, means, strict=True)):
        left = place < rows
        y = top + 0.5 + (place if left else k - 1 - place)
        end = 1 - margin if left else k + margin
        ax.plot([mean, mean, end], [0, y, y], color=look[name]["color"], linewidth=1.2)
        label = f"\N{NBSP}{plot_text(name)} ({mean:.2f})\N{NBSP}"
        ax.text(end, y, label, ha="right" if left else "left", va="center")
    for height, (first, last) in enumerate(bars):
        ends = means.iloc[first] - margin / 4, means.iloc[last] + margin / 4
        ax.plot(ends, [0.35 + 0.3 * height] * 2, color="0.1", linewidth=3)
    distance = critical_difference(*ranks.shape)
    ax.plot([1, min(1 + distance, k)], [-1.4, -1.4], "|-", color="0.4", linewidth=1)
    ax.text(1, -1.7, f"Nemenyi's critical difference: {distance:.2f}", color="0.4")
    ax.set(xlim=(1 - margin, k + margin), ylim=(top + rows, -2.4))
    return figure


def data_profiles(results: Results) -> Figure | None:
    if (runs := results.followed).empty:
        return None
    figure = new_figure(12, 4.4)
    look = _looks(results.manifest.methods)
    sizes = runs.problem.map({n: c.variables + 1 for n, c in results.manifest.problems.items()})
    end = max(float((runs.evaluations / sizes).max()), 2)
    entries = {
        str(name): look[str(name)] | {"linestyle": _line(own.tolist()), "markevery": [-1]}
        for name, own in runs.groupby("method", sort=False).plans_by_budget
    }
    axes = figure.subplots(1, len(TARGETS), sharex=True, sharey=True)
    for ax, target in zip(axes, TARGETS, strict=True):
        for name, costs in results.costs(target).items():
            x = np.unique([1, *costs[(costs > 1) & (costs < end)], end])
            shares = np.searchsorted(costs, x, "right") / len(costs)
            ax.step(x, shares, where="post", **entries[name])
        style(ax, "evaluations / (variables + 1)", "share of the runs" if ax is axes[0] else "")
        ax.set(title=f"Reaching {target:g} of the hypervolume", xscale="log", ylim=(-0.02, 1.02))
        _plain_log_labels(ax.xaxis)
    _add_legend(figure, {name: entry | {"markevery": None} for name, entry in entries.items()})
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
    for name, look in _looks(results.manifest.methods).items():
        own = final[final.method == name].sort_values("hypervolume", kind="stable")
        if any(len(results.minimized[i]) for i in own.index):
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


def _draw_attainment(
    ax: Axes, everyone: list[Series], reference: Reference, names: list[str], signs: Array
) -> None:
    """With more objectives it is a slice: of points no worse in those than 3/4 of the reference."""
    style(ax, *names[:2])
    low, high = _view(everyone, reference)
    cut = np.quantile(reference.F, 0.75, axis=0)[2:]
    grid = np.linspace(low[0], high[0], 300)
    for series in everyone:
        levels = attainment([F[(F[:, 2:] <= cut).all(axis=1)] for F in series.fronts], grid)
        levels = np.minimum(levels[[0, (len(levels) - 1) // 2, -1]], 2 * high[1] - low[1])
        steps = np.r_[True, np.diff(levels[:, :-1]).any(axis=0), True]
        x = grid[steps]
        best, median, worst = levels[:, steps]
        look = {"color": series.look["color"], "alpha": 0.15, "linewidth": 0, "step": "post"}
        if len(everyone) <= MOST_BANDS:
            ax.fill_between(x * signs[0], best * signs[1], worst * signs[1], **look)
        ax.step(x * signs[0], median * signs[1], color=look["color"], where="post", linewidth=1.2)
    ax.set_ylim(*sorted(np.array([low[1], high[1]]) * signs[1]))
    title = "Attainment: median" + (", best to worst" if len(everyone) <= MOST_BANDS else "")
    if len(names) == 3:
        relation = "≤" if signs[2] > 0 else "≥"
        title += f"\nof points with {plot_text(names[2], 22)} {relation} {cut[0] * signs[2]:.3g}"
    elif len(names) > 3:
        title += "\nof points within the front's best 3/4 in each other objective"
    ax.set_title(title)


def _draw_spread(ax: Axes, everyone: list[Series]) -> None:
    for place, series in enumerate(everyone):
        values = _shortfalls(series.final.hypervolume)
        offsets = np.random.default_rng(0).uniform(-0.25, 0.25, len(values))
        ax.plot(values, place + offsets, linestyle="", rasterized=len(values) > 200, **series.look)
        ax.vlines(np.median(values), place - 0.4, place + 0.4, color="0.2")
    style(ax, SHORTFALL, "").set(title="Spread over the seeds", xscale="log")
    ax.set_yticks(range(len(everyone)), [plot_text(series.name, 22) for series in everyone])
    ax.invert_yaxis()
    _plain_log_labels(ax.xaxis)


def _draw_anytime(ax: Axes, everyone: list[Series]) -> None:
    for series in everyone:
        counts, hypervolumes = _median_curve(series.curves).T
        shown = hypervolumes > 0
        look: Look = {"color": series.look["color"], "linewidth": 1.2}
        line = _line(series.final.plans_by_budget.tolist())
        ax.plot(counts[shown], _shortfalls(hypervolumes[shown]), linestyle=line, **look)


def _draw_cost(ax: Axes, everyone: list[Series], cost: str) -> None:
    for series in everyone:
        x = series.runs[cost].to_numpy(float).clip(1e-6)
        y = _shortfalls(series.runs.hypervolume)
        ax.plot(x, y, linestyle="", alpha=0.5, rasterized=len(x) > 200, **series.look)
    if not any(series.runs[cost].notna().any() for series in everyone):
        ax.set_axis_off()  # all fronts are other tools'
        return
    style(ax, cost, SHORTFALL).set(title=f"Quality against {cost}", xscale="log", yscale="log")
    _plain_log_labels(ax.xaxis)
    _plain_log_labels(ax.yaxis)


def _shortfalls(hypervolumes: ArrayLike) -> Array:
    return (1 - np.asarray(hypervolumes, np.float64)).clip(1e-6)


def _median_curve(curves: list[Array]) -> Array:
    """Rows (evaluations, hypervolume). A run that has ended keeps its last value."""
    counts = np.unique(np.vstack(curves)[:, 0])
    held = [np.append(0, c[:, 1])[np.searchsorted(c[:, 0], counts, "right")] for c in curves]
    return np.column_stack([counts, np.median(held, axis=0)])


def _looks(methods: Iterable[str]) -> dict[str, Look]:
    return {
        name: {"color": f"C{k}", "marker": marker, "markersize": 4.5, "fillstyle": "none"}
        for k, (name, marker) in enumerate(zip(methods, cycle("os^vD<>PX*h")))
    }


def _line(plans_by_budget: Iterable[object]) -> str:
    """Dashed if the start of a method's run is no shorter run."""
    return "--" if any(flag is True for flag in plans_by_budget) else "-"


def _add_legend(figure: Figure, entries: Mapping[str, Look]) -> None:
    handles = [Line2D([], [], **Look(linestyle="") | look) for look in entries.values()]
    labels = [*map(plot_text, entries)]
    widths = [len(label) + 8 for label in labels]  # in characters, with the marker
    fitting = len(labels) if sum(widths) <= LEGEND_WIDTH else max(LEGEND_WIDTH // max(widths), 1)
    columns = ceil(len(labels) / ceil(len(labels) / fitting))  # as even as the rows can be
    where: Any = "outside upper center" if figure.get_layout_engine() else "upper center"
    figure.legend(handles, labels, loc=where, ncols=columns, frameon=False)


def _plain_log_labels(axis: Any) -> None:
    """Plain numbers on a log axis: few enough to fit, and at least two however short it is."""
    low, high = sorted(axis.get_view_interval())
    steps = ticker.LogLocator(subs=[1] if high > 100 * low else [1, 3], numticks=6)
    axis.set_major_locator(steps if high > 10 * low else ticker.MaxNLocator(3))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(ticker.NullLocator())
