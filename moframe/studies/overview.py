"""The figures of a whole study: the critical-difference diagram, and the data profiles."""

from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from moframe.studies import profiles
from moframe.studies.looks import add_legend, line, looks, plain_log_labels
from moframe.studies.ranks import critical_difference, ranks_by_problem
from moframe.studies.results import Results
from moframe.support.pages import new_figure, plot_text, style


def critical_difference_diagram(results: Results) -> Figure | None:
    """Demšar's diagram (2006). Its bars follow the pairs' own tests (Benavoli et al., 2016).

    Whether two mean ranks differ by Nemenyi's distance also depends on the other methods.
    """
    ranks = ranks_by_problem(results.final, "hypervolume")
    if min(ranks.shape) < 2:
        return None
    means, k = ranks.mean().sort_values(kind="stable"), ranks.shape[1]
    bars = undecided(means.index.tolist(), results.tests)
    top, rows = 0.3 + 0.3 * len(bars), (k + 1) // 2
    figure = new_figure(10, 1.3 + 0.3 * (top + rows))
    ax, look, margin = figure.add_subplot(), looks(results.manifest["methods"]), (k - 1) / 30
    ax.set_axis_off()
    ax.plot([1, k], [0, 0], color="0.2", linewidth=1)
    for rank in range(1, k + 1, 1 + k // 25):
        ax.plot([rank, rank], [0, -0.2], color="0.2", linewidth=1)
        ax.text(rank, -0.35, str(rank), ha="center")
    for place, (name, mean) in enumerate(zip(means.index, means, strict=True)):
        left = place < rows
        y, end = top + 0.5 + (place if left else k - 1 - place), 1 - margin if left else k + margin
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


def undecided(order: list[str], tests: pd.DataFrame) -> list[tuple[int, int]]:
    """The first and last place of each longest stretch in which no pair differs significantly."""
    overall = tests[
        (tests.test == "sign") & (tests.indicator == "hypervolume") & (tests.better != "")
    ]
    decided = set(map(frozenset, overall[["first", "second"]].to_numpy().tolist()))
    stretches, reach = [], 0
    for first in range(len(order)):
        last = first
        while last + 1 < len(order) and decided.isdisjoint(
            map(frozenset, combinations(order[first : last + 2], 2))
        ):
            last += 1
        if last > max(first, reach):
            stretches.append((first, reach := last))
    return stretches


def data_profiles(results: Results) -> Figure | None:
    if (runs := profiles.followed(results)).empty:
        return None
    figure, look = new_figure(12, 4.4), looks(results.manifest["methods"])
    sizes = runs.problem.map(
        {n: c["variables"] + 1 for n, c in results.manifest["problems"].items()}
    )
    end = max(float((runs.evaluations / sizes).max()), 2)
    entries = {
        str(name): look[str(name)] | {"linestyle": line(own.tolist()), "markevery": [-1]}
        for name, own in runs.groupby("method", sort=False).plans_by_budget
    }
    axes = figure.subplots(1, len(profiles.TARGETS), sharex=True, sharey=True)
    for ax, target in zip(axes, profiles.TARGETS, strict=True):
        for name, costs in profiles.costs(results, target).items():
            x = np.unique([1, *costs[(costs > 1) & (costs < end)], end])
            ax.step(
                x, np.searchsorted(costs, x, "right") / len(costs), where="post", **entries[name]
            )
        style(ax, "evaluations / (variables + 1)", "share of the runs" * (ax is axes[0]))
        ax.set(title=f"Reaching {target:g} of the hypervolume", xscale="log", ylim=(-0.02, 1.02))
        plain_log_labels(ax.xaxis)
    add_legend(figure, {name: entry | {"markevery": None} for name, entry in entries.items()})
    return figure
