"""report.html and front.png. Each picture is drawn on the axes that it is given."""

from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

import moframe as mf
from moframe_models import wording
from moframe_models.diagnostics import calibration, shown_rows
from moframe_models.selection import RULES, Selection

CHOSEN = "#d95f02"
NAMED, MOST_GREY = 10, 300  # paths; there are ten distinct colours
MARKERS = {"paired": "o", "one-se": "D", "min": "v", "aic": "s", "bic": "P", "knee": "^"}


def report(choice: Selection) -> bytes:
    def drawn(draw: Callable[[Selection, Axes], None]) -> Figure:
        figure = mf.new_figure(5.8, 4)
        draw(choice, figure.add_subplot())
        return figure

    return mf.html_page(
        Path(__file__).with_suffix(".html"),
        title=wording.title(choice),
        choice=choice,
        verdict=wording.verdict(choice),
        terms=wording.terms(choice),
        formula=wording.formula(choice),
        unused=[column.name for column in choice.model.columns if not column.matters],
        alternatives=wording.alternatives(choice),
        rules=RULES,
        front=drawn(_draw_front),
        validation=drawn(_draw_validation),
        paths=drawn(_draw_paths),
        residuals=drawn(_draw_calibration if choice.data.classes else _draw_residuals),
        version=version("moframe"),
    )


def overview(choice: Selection, front: mf.Front) -> Figure:
    figure = mf.new_figure(13, 4, wording.title(choice))
    left, middle, right = figure.subplots(1, 3)
    _draw_front(choice, left, front)
    _draw_validation(choice, middle)
    _draw_paths(choice, right)
    return figure


def _draw_front(choice: Selection, ax: Axes, front: mf.Front | None = None) -> None:
    problem = choice.problem
    ax.plot(*(front or choice.front).F.T, ".-", color="C0", linewidth=1)
    _mark_picks(choice, ax, *choice.front.points.f.T)
    if problem.p is None:
        loss = choice.recipe.loss_name
    else:
        sums = {1.0: "absolute residuals", 2.0: "squared residuals"}
        loss = "sum of " + sums.get(problem.p, f"|residual|^{problem.p:g}")
    penalty = {1: "absolute", 2: "squared"}.get(problem.system.q or 0, f"{choice.recipe.model} of")
    coefficients = "standardized coefficients" if problem.standardize else "coefficients"
    mf.style(ax, f"loss: {loss}", f"penalty: {penalty} {coefficients}")
    ax.locator_params(axis="x", nbins=5)


def _draw_validation(choice: Selection, ax: Axes) -> None:
    validation = choice.validation
    lambdas = _on_log_axis(choice, choice.candidates.lambdas)
    mean, spread = validation.mean, validation.standard_error
    ax.fill_between(lambdas, mean - spread, mean + spread, color="C0", alpha=0.15, linewidth=0)
    ax.plot(lambdas, mean, color="C0")
    _mark_picks(choice, ax, lambdas, mean)
    mf.style(ax, "λ", f"held-out {validation.score}")
    _logarithmic(ax, "x")
    least = np.nanmin(mean, initial=np.inf)
    if 0 < least < np.nanmax(mean, initial=0) / 10:
        _logarithmic(ax, "y")
        ax.set_ylim(bottom=least / 2)


def _draw_paths(choice: Selection, ax: Axes) -> None:
    """The chosen model's strongest variables have a colour and a name, and the rest are grey."""
    # In the data's units a predictor with small numbers would dwarf the others.
    paths = choice.candidates.coefficients * wording.deviations(choice)
    lambdas = _on_log_axis(choice, choice.candidates.lambdas)
    named = wording.terms(choice)[:NAMED]
    sizes = np.abs(paths).max(axis=0)
    sizes[[term.column for term in named]] = 0
    others = np.argsort(-sizes)[: min(np.count_nonzero(sizes), MOST_GREY)]
    breaks = np.full((1, len(others)), np.nan)  # one broken line is drawn far faster than many
    across = np.tile(np.append(lambdas, np.nan), len(others))
    label = f"{np.count_nonzero(sizes):,} {'others' if named else 'not chosen'}"
    grey = ax.plot(
        across, np.vstack([paths[:, others], breaks]).T.ravel(), "0.8", lw=0.7, label=label
    )
    lines = [ax.plot(lambdas, paths[:, t.column], label=mf.plot_text(t.name))[0] for t in named]
    ax.axvline(lambdas[choice.index], color=CHOSEN, linestyle="--", linewidth=1)
    if len(others):
        lines += grey
    if lines:
        ax.legend(handles=lines, frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    mf.style(ax, "λ", "coefficient × standard deviation")
    _logarithmic(ax, "x")


def _draw_residuals(choice: Selection, ax: Axes) -> None:
    fitted, residuals, _ = shown_rows(choice)
    ax.axhline(0, color="0.4", linewidth=1)
    ax.plot(fitted, residuals, "o", markersize=3.5, alpha=0.5, markeredgewidth=0)
    name = "observed − fitted" if choice.recipe.loss.link == "identity" else "deviance residual"
    mf.style(ax, f"fitted {wording.target(choice)}", name)


def _draw_calibration(choice: Selection, ax: Axes) -> None:
    """With two standard errors of a share, if the probabilities were true."""
    ax.axline((0, 0), slope=1, color="0.4", linewidth=1)
    if choice.held_out:
        predicted, observed, rows = calibration(choice.held_out)
        errors = 2 * np.sqrt(predicted * (1 - predicted) / rows)
        ax.fill_between(
            predicted, *np.clip([predicted - errors, predicted + errors], 0, 1), alpha=0.15, lw=0
        )
        ax.plot(predicted, observed, "o-", color="C0")
    mf.style(ax, f"predicted probability of {wording.target(choice)}", "observed share")


def _logarithmic(ax: Axes, name: str) -> None:
    """With plain labels and no minor ticks, which would take most of the time of a small job."""
    ax.set(**{f"{name}scale": "log"})
    axis = getattr(ax, f"{name}axis")
    axis.set_major_locator(LogLocator(numticks=5))
    axis.set_major_formatter(lambda value, _: mf.readable(value) if value < 1e6 else f"{value:.0e}")
    axis.set_minor_locator(NullLocator())


def _mark_picks(choice: Selection, ax: Axes, x: mf.Array, y: mf.Array) -> None:
    for rule, i in choice.picks.items():
        chosen = rule == choice.rule
        ax.plot(
            x[i], y[i], MARKERS[rule], label=f"{rule} (chosen)" if chosen else rule, markersize=8,
            color=CHOSEN if chosen else "0.2", fillstyle="full" if chosen else "none",
        )  # fmt: skip
    ax.legend(frameon=False)


def _on_log_axis(choice: Selection, lambdas: mf.Array) -> mf.Array:
    """λ = 0 is drawn a step below the least of the others."""
    rungs = choice.candidates.lambdas
    return np.maximum(lambdas, rungs[rungs > 0].min(initial=np.inf) / 1.5 if rungs.any() else 1)
