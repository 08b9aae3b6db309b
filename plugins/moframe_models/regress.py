"""`moframe regress`: from a table to its front of models."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import moframe as mf
from moframe_models.results import front_png
from moframe_models.summary import print_summary
from moframe_regression import Regression

MODELS = ("ridge", "lasso", "lmp-l1")


def regress(
    data: Annotated[Path, Argument(help="A CSV file of numbers, with a header line.")],
    target: Annotated[str, Option(help="The column to predict from all the others.")],
    out: Annotated[Path, Option(help="The folder for front.csv and front.png.")] = Path("results"),
    model: Annotated[str, Option(help="ridge, lasso or lmp-l1.")] = "lasso",
    p: Annotated[
        float | None, Option(help="For lmp-l1: the power of the loss, from 1 (the default) to 2.")
    ] = None,
    solver: Annotated[str, Option(help="auto, or a solver from `moframe plugins`.")] = "auto",
    scalarization: Annotated[str, Option(help="auto, or a name from `moframe plugins`.")] = "auto",
    points: Annotated[int, Option(help="The most models on the front.")] = 50,
) -> None:
    """Fit the front of regression models from the best fit to no predictors."""
    if model not in MODELS:
        raise mf.InputError(mf.unknown_name("model", model, MODELS))
    if p is not None and model != "lmp-l1":
        raise mf.InputError(f"--p belongs to --model lmp-l1; the loss of {model} has p = 2.")
    table_path, plot_path = out / "front.csv", out / "front.png"
    problem = mf.get_problem(model, data=data, target=target, **({} if p is None else {"p": p}))
    assert isinstance(problem, Regression)
    if any(path.exists() and path.samefile(data) for path in (table_path, plot_path)):
        raise mf.InputError(f"The output would overwrite {data}; choose another --out.")

    started = time.perf_counter()
    with mf.progress_bar() as progress:
        front = mf.solve(problem, solver, scalarization, points=points, progress=progress)
    if front.partial:  # a few models must not replace an earlier whole front
        raise KeyboardInterrupt
    seconds = time.perf_counter() - started

    name = f"LMP-L1 (p = {problem.p:g})" if model == "lmp-l1" else model.capitalize()
    title = f"{name} front for {target}"
    mf.write_files({table_path: front.to_csv(), plot_path: front_png(front, problem, title)})
    print_summary(front, problem, title, seconds)
    print(mf.printable(f"Wrote {table_path} and {plot_path}"))
