"""A front as a notebook shows it: small, static, and so safe in a notebook that is not trusted."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes

from moframe.support.pages import html_page, new_figure

MOST_ROWS, MOST_COLUMNS = 10, 14
MOST_IN_SVG = 500  # points


def notebook_view(
    summary: str, frame: pd.DataFrame, n_obj: int, plot: Callable[[Axes], object]
) -> str:
    figure = new_figure(6 if n_obj <= 3 else min(1.5 * n_obj, 12), 3.8)
    plot(ax := figure.add_subplot(projection="3d" if n_obj == 3 else None))
    for line in ax.lines:
        line.set_rasterized(len(frame) > MOST_IN_SVG)
    table = frame.to_html(
        max_rows=MOST_ROWS, max_cols=MOST_COLUMNS, border=0, float_format="{:.6g}".format
    )
    template = Path(__file__).with_suffix(".html")
    return html_page(template, summary=summary, figure=figure, empty=frame.empty).decode() + table
