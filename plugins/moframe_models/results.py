"""The picture that `moframe regress` writes."""

import io

import moframe as mf
from moframe_regression import Regression


def front_png(front: mf.Front, problem: Regression, title: str) -> bytes:
    """The front beside the coefficient paths."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 4.2), layout="constrained")
    figure.suptitle(mf.printable(title)[:100], parse_math=False)
    left, right = figure.subplots(1, 2)
    front.plot(left).set(xlabel=f"loss: {loss_name(problem)}", ylabel=penalty_name(problem))
    # In the data's units a predictor with small numbers would dwarf the others.
    front.plot_variables(right, scales=[0.0] * problem.intercept + list(problem.design.units))
    right.set(xlabel=penalty_name(problem), ylabel="coefficient × predictor's standard deviation")
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130)
    return buffer.getvalue()


def loss_name(problem: Regression) -> str:
    names = {1.0: "sum of absolute residuals", 2.0: "sum of squared residuals"}
    return names.get(problem.p, f"sum of |residual|^{problem.p:g}")


def penalty_name(problem: Regression) -> str:
    return (
        f"penalty: sum of {'squared' if problem.q == 2 else 'absolute'} standardized coefficients"
    )
