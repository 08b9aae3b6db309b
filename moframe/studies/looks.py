"""How methods are told apart in a study's figures. Each keeps its look from one to the next."""

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any

from matplotlib import ticker
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from moframe.support.pages import plot_text

Look = dict[str, Any]


def looks(methods: Iterable[str]) -> dict[str, Look]:
    return {
        name: {"color": f"C{k}", "marker": marker, "markersize": 4.5, "fillstyle": "none"}
        for k, (name, marker) in enumerate(zip(methods, cycle("os^vD<>PX*h")))
    }


def line(plans_by_budget: Iterable[object]) -> str:
    """Dashed if the start of a method's run is no shorter run."""
    return "--" if any(flag is True for flag in plans_by_budget) else "-"


def add_legend(figure: Figure, entries: Mapping[str, Look]) -> None:
    handles = [Line2D([], [], **Look(linestyle="") | look) for look in entries.values()]
    labels = [*map(plot_text, entries)]
    columns = max(1, min(6, 145 // (max(map(len, labels), default=0) + 8)))
    where: Any = "outside upper center" if figure.get_layout_engine() else "upper center"
    figure.legend(handles, labels, loc=where, ncols=columns, frameon=False)


def plain_log_labels(axis: Any) -> None:
    """Plain numbers on a log axis: few enough to fit, and at least two however short it is."""
    low, high = sorted(axis.get_view_interval())
    steps = ticker.LogLocator(subs=[1] if high > 100 * low else [1, 3], numticks=6)
    axis.set_major_locator(steps if high > 10 * low else ticker.MaxNLocator(3))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(ticker.NullLocator())
