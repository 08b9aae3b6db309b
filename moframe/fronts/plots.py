"""Pictures of a front, and its view in a notebook."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.axes import Axes
from matplotlib.typing import ColorType
from numpy.typing import NDArray

from moframe.errors import InputError
from moframe.fronts.indicators import spans
from moframe.fronts.point import Points
from moframe.fronts.sandwich import Band
from moframe.support.inputs import Array
from moframe.support.pages import html_page, new_figure, plot_text, style

NAMED_PATHS = 10  # the number of distinct colours
MOST_ROWS, MOST_COLUMNS = 10, 14  # of a notebook's table
MOST_IN_SVG = 500  # points
ESTIMATES = "± 2 standard errors"
_SCALES: WeakKeyDictionary[Axes, tuple[Array, Array]] = WeakKeyDictionary()


def plot_front(
    members: Points,
    corners: NDArray[np.bool_],
    names: Sequence[str],
    band: Band | None,
    errors: Array | None,
    ax: Axes | None,
    label: str | None,
) -> Axes:
    """A plane for two objectives, a space for three, and parallel axes for more."""
    F, label = members.f, label and plot_text(label)
    if len(names) > 3:
        ax = _plot_parallel(F, names, ax, label)
        if errors is not None and len(F):
            _plot_parallel_errors(F, errors, ax)
    else:
        ax = _axes(ax, *names) if len(names) == 2 else _space(ax, names)
        (dots,) = ax.plot(*F.T, "o", markersize=4, label=label)
        if corners.any():
            ring: dict[str, Any] = {"markersize": 7, "fillstyle": "none", "markeredgewidth": 0.7}
            ax.plot(*F[corners].T, "s", color=dots.get_color(), label="corner", **ring)
        if not members.solved.all():
            ax.plot(*F[~members.solved].T, "x", color="crimson", label="out of iterations")
        if band and not band.exact:
            _plot_band(F, band, ax, dots.get_color())
        if errors is not None and len(F):
            _plot_errors(F, errors, ax, dots.get_color())
    if ax.get_legend_handles_labels()[0]:
        ax.legend(frameon=False)
    return ax


def _plot_band(F: Array, band: Band, ax: Axes, colour: ColorType) -> None:
    if F.shape[1] == 2:
        ax.fill(*band.outline(F).T, color=colour, alpha=0.25, label=band.label)
    else:  # a whisker from each point to the limit
        whiskers = np.stack([F, F + band.shift, np.full_like(F, np.nan)], axis=1).reshape(-1, 3)
        ax.plot(*whiskers.T, color=colour, alpha=0.4, linewidth=3, label=band.label)


def _plot_errors(F: Array, errors: Array, ax: Axes, colour: ColorType) -> None:
    """A bar through each point along each objective."""
    steps = 2 * errors[:, None] * np.eye(F.shape[1])
    bars = np.stack([F[:, None] - steps, F[:, None] + steps, np.nan * steps], axis=2)
    ax.plot(*bars.reshape(-1, F.shape[1]).T, color=colour, alpha=0.4, linewidth=1, label=ESTIMATES)


def _plot_parallel_errors(F: Array, errors: Array, ax: Axes) -> None:
    """Beside each axis one bar of the usual length, as those of all points would merge."""
    lengths, places = 2 * np.median(errors, axis=0) / _SCALES[ax][1], np.arange(F.shape[1])
    ax.errorbar(
        places,
        0 * places + 0.5,
        lengths,
        fmt="none",
        color="black",
        capsize=4,
        label=f"{ESTIMATES} (median)",
    )


def _space(ax: Axes | None, names: Sequence[str]) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure().add_subplot(projection="3d")
    if ax.name != "3d":
        raise InputError("Three objectives need axes made with projection='3d'.")
    ax.set(**{f"{axis}label": plot_text(name) for axis, name in zip("xyz", names, strict=True)})
    space: Any = ax
    space.view_init(elev=25, azim=35)
    space.set_box_aspect(None, zoom=0.88)
    return ax


def _plot_parallel(F: Array, names: Sequence[str], ax: Axes | None, label: str | None) -> Axes:
    """A line for each point. The first front on the axes sets each objective's scale."""
    ax = _axes(ax, "", "share of the range")
    if len(F) == 0:
        return ax
    least, ranges = _SCALES.setdefault(ax, (F.min(axis=0), spans(F)))
    lines = np.pad((F - least) / ranges, ((0, 0), (0, 1)), constant_values=np.nan)
    ax.plot(np.tile(np.arange(len(names) + 1), len(F)), lines.ravel(), alpha=0.5, label=label)
    ticks = [
        f"{plot_text(n)}\n{a:.3g} to {a + r:.3g}"
        for n, a, r in zip(names, least, ranges, strict=True)
    ]
    ax.set_xticks(range(len(names)), ticks)
    return ax


def plot_paths(
    along: Array, X: Array, axis_name: str, names: Sequence[str], ax: Axes | None
) -> Axes:
    """The columns of X against `along`. The largest have a colour and a name, the rest are grey."""
    ax = _axes(ax, axis_name, "value")
    sizes = np.abs(X).max(axis=0, initial=0)
    order = np.argsort(-sizes, kind="stable")
    named, rest = order[:NAMED_PATHS], order[NAMED_PATHS:]
    moving = rest[sizes[rest] > 0]
    grey = ax.plot(along, X[:, moving], color="0.8", linewidth=0.7) if len(moving) else []
    marker = "o" if len(along) == 1 else ""
    lines = [ax.plot(along, X[:, j], marker=marker)[0] for j in named]
    labels = [plot_text(names[j]) for j in named]
    if grey:
        labels.append(f"{len(moving)} others")
    ax.legend(lines + grey[:1], labels, frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def _axes(ax: Axes | None, x_name: str, y_name: str) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(layout="constrained")
    return style(ax, x_name, y_name)


def notebook_view(summary: str, frame: Any, n_obj: int, plot: Callable[[Axes], object]) -> str:
    """Small and static, and so safe in a notebook that is not trusted."""
    figure = new_figure(6 if n_obj <= 3 else min(1.5 * n_obj, 12), 3.8)
    plot(ax := figure.add_subplot(projection="3d" if n_obj == 3 else None))
    for line in ax.lines:
        line.set_rasterized(len(frame) > MOST_IN_SVG)
    table = frame.to_html(
        max_rows=MOST_ROWS, max_cols=MOST_COLUMNS, border=0, float_format="{:.6g}".format
    )
    template = Path(__file__).with_name("notebook.html")
    return html_page(template, summary=summary, figure=figure, empty=frame.empty).decode() + str(
        table
    )
