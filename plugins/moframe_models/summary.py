"""The front at a glance, for the terminal."""

from collections import Counter

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

import moframe as mf
from moframe_regression import Regression

SHOWN_MODELS, SHOWN_NAMES = 10, 4
NEGLIGIBLE = 1e-5  # of the largest standardized coefficient: iterative solvers leave no exact zeros


def print_summary(front: mf.Front, problem: Regression, title: str, seconds: float) -> None:
    statuses = ", ".join(f"{n} {s}" for s, n in Counter(p.status for p in front.members).items())
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(
        f"{mf.printable(title)}: {_count(problem.n_rows, 'row')}, "
        f"{_count(problem.n_predictors, 'predictor')}\n"
        f"{_count(len(front), 'model')} by {front.solver} in {seconds:.2f} s ({statuses})\n"
    )
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in ("model", "loss", "penalty", "explained", "predictors"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("strongest", overflow="fold")

    names = problem.variable_names[problem.intercept :]
    null_loss = problem.start_values[0]
    for i in np.linspace(0, len(front) - 1, min(len(front), SHOWN_MODELS)).round().astype(int):
        loss, penalty = front.F[i]
        sizes = np.abs(front.X[i, problem.intercept :] * problem.design.units)
        used = np.argsort(-sizes)[: np.count_nonzero(sizes > NEGLIGIBLE * sizes.max())]
        table.add_row(
            str(i + 1),
            f"{loss:.7g}",
            f"{penalty:.5g}",
            f"{1 - loss / null_loss:.1%}" if null_loss else "-",
            str(len(used)),
            Text(", ".join(mf.printable(names[j]) for j in used[:SHOWN_NAMES])),
        )
    console.print(table)
    console.print(
        "\nexplained: the share of the intercept-only loss that is removed, on these rows"
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
