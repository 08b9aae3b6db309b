"""Pictures of a choice. Each draws on the axes that it is given."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import moframe as mf
from moframe_models import wording
from moframe_models.selection import Selection

CHOSEN = "#d95f02"
MARKERS = {"paired": "o", "one-se": "D", "min": "v", "aic": "s", "bic": "P", "knee": "^"}


def overview(choice: Selection, front: mf.Front) -> Figure:
    figure = mf.new_figure(13, 4, wording.title(choice))
    left, middle, right = figure.subplots(1, 3)
    draw_front(choice, left, front)
    draw_validation(choice, middle)
    draw_paths(choice, right)
    return figure


def draw_front(choice: Selection, ax: Axes, front: mf.Front | None = None) -> None:
    problem = choice.problem
    ax.plot(*(front or choice.front).F.T, ".-", color="C0", linewidth=1)
    _mark_picks(choice, ax, *choice.front.points.f.T)
    losses = {1.0: "sum of absolute residuals", 2.0: "sum of squared residuals"}
    loss = losses.get(problem.p, f"sum of |residual|^{problem.p:g}")
    penalty = (
        f"{'squared' if problem.q == 2 else 'absolute'}{' standardized' * problem.standardize}"
    )
    mf.style(ax, f"loss: {loss}", f"penalty: {penalty} coefficients")
    ax.locator_params(axis="x", nbins=5)


def draw_validation(choice: Selection, ax: Axes) -> None:
    validation, lambdas = choice.validation, _on_log_axis(choice, choice.candidates.lambdas)
    mean, spread = validation.mean, validation.standard_error
    ax.fill_between(lambdas, mean - spread, mean + spread, color="C0", alpha=0.15, linewidth=0)
    ax.plot(lambdas, mean, color="C0")
    _mark_picks(choice, ax, lambdas, mean)
    mf.style(ax, "λ", f"held-out {validation.score}").set_xscale("log")
    least = np.nanmin(mean, initial=np.inf)
    if 0 < least < np.nanmax(mean, initial=0) / 10:
        ax.set_yscale("log")
        ax.set_ylim(bottom=least / 2)


def draw_paths(choice: Selection, ax: Axes) -> None:
    # In the data's units a predictor with small numbers would dwarf the others.
    scales = np.append([0.0] * choice.problem.intercept, wording.deviations(choice))
    lambdas = _on_log_axis(choice, choice.front.members.weights[:, 1])
    choice.front.plot_variables(ax, scales=scales, along=lambdas)
    chosen = _on_log_axis(choice, choice.candidates.lambdas)[choice.index]
    ax.axvline(chosen, color=CHOSEN, linestyle="--", linewidth=1)
    mf.style(ax, "λ", "coefficient × standard deviation").set_xscale("log")


def draw_residuals(choice: Selection, ax: Axes) -> None:
    A, b = choice.data.glimpse
    fitted = A @ choice.candidates.coefficients[choice.index] + choice.model.intercept
    ax.axhline(0, color="0.4", linewidth=1)
    ax.plot(fitted, b - fitted, "o", markersize=3.5, alpha=0.5, markeredgewidth=0)
    mf.style(ax, f"fitted {choice.data.target}", "observed − fitted")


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
