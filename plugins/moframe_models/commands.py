"""`moframe regress` and `moframe predict`."""

import re
import warnings
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import moframe as mf

if TYPE_CHECKING:
    from moframe_models.choice import Choice
    from moframe_models.model import Model

FILES = (
    "model.json", "report.html", "front.csv", "front.png", "candidates.csv", "front.npz",
    "front.html",
)  # fmt: skip


def _option(panel: str, text: str) -> object:
    return Option(help=text, rich_help_panel=panel)


DataFile = Annotated[
    Path, Argument(help="A CSV or TSV file, compressed or not; Excel; or Parquet.")
]
Decimal = Annotated[str | None, _option("File", "The decimal mark, where it is in doubt.")]
Encoding = Annotated[str | None, _option("File", "Unless it is Unicode or Windows-1252.")]
Markers = Annotated[list[str] | None, _option("File", "Codes for a missing value: -999,ND.")]
SkipRows = Annotated[list[str] | None, _option("File", "Lines that are not data: 2,40-45,60-.")]
Sheet = Annotated[str | None, _option("File", "The sheet of a workbook.")]


def regress(
    data: DataFile,
    target: Annotated[str, Option(help="The column to predict.")],
    out: Annotated[Path, Option(help="The folder for the results.")] = Path("results"),
    model: Annotated[str, _option("Model", "lasso, ridge, elastic-net or lmp-l1.")] = "lasso",
    loss: Annotated[str | None, _option("Model", "squared, logistic, poisson or quantile.")] = None,
    p: Annotated[str | None, _option("Model", "For lmp-l1: 1 (the default) to 2, or auto.")] = None,
    tau: Annotated[float | None, _option("Model", "The quantile; 0.5 by default.")] = None,
    l1_ratio: Annotated[float | None, _option("Model", "Of elastic-net; 0.5 by default.")] = None,
    option: Annotated[list[str] | None, _option("Model", "KEY=VALUE for a plugin's part.")] = None,
    positive: Annotated[str | None, _option("Model", "The class that counts as 1.")] = None,
    log_target: Annotated[bool, _option("Model", "Fit the target's logarithm.")] = False,
    features: Annotated[list[str] | None, _option("Columns", "The predictors: a,b,c.")] = None,
    exclude: Annotated[list[str] | None, _option("Columns", "Columns to leave out.")] = None,
    categories: Annotated[list[str] | None, _option("Columns", "Codes, not numbers.")] = None,
    unpenalized: Annotated[list[str] | None, _option("Columns", "Always in the model.")] = None,
    offset: Annotated[str | None, _option("Columns", "Added to the fit as it is.")] = None,
    exposure: Annotated[str | None, _option("Columns", "Of counts; its log is the offset.")] = None,
    weights: Annotated[str | None, _option("Columns", "The column of row weights.")] = None,
    missing: Annotated[str, _option("Columns", "refuse, drop or fill.")] = "refuse",
    rule: Annotated[str, _option("Choice", "paired, one-se, min, aic, bic or knee.")] = "paired",
    max_variables: Annotated[int | None, _option("Choice", "The most variables to use.")] = None,
    folds: Annotated[int, _option("Choice", "Of the cross-validation.")] = 10,
    groups: Annotated[str | None, _option("Choice", "A column whose groups stay whole.")] = None,
    time: Annotated[str | None, _option("Choice", "A column of times; predict forwards.")] = None,
    ordered: Annotated[bool, _option("Choice", "The rows are in the order of time.")] = False,
    seed: Annotated[int, _option("Choice", "For the folds.")] = 0,
    jobs: Annotated[int | None, _option("Choice", "Folds at a time; all cores by default.")] = None,
    solver: Annotated[str, _option("front.csv", "auto, or one from `moframe plugins`.")] = "auto",
    scalarization: Annotated[str, _option("front.csv", "Likewise.")] = "auto",
    points: Annotated[int, _option("front.csv", "The most models on the front.")] = 50,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    missing_values: Markers = None,
    skip_rows: SkipRows = None,
) -> None:
    """Fit a front of regression models to a table, and choose one."""
    from moframe_models.choice import choose
    from moframe_models.recipes import recipes
    from moframe_models.wording import print_summary
    from moframe_tables import Table

    mf.check_outputs([out / name for name in FILES], [data])
    mf.require_count(points, "points", least=2)
    for name, make in ((solver, mf.get_solver), (scalarization, mf.get_scalarization)):
        if name != "auto":
            make(name)  # a slip must not cost a whole cross-validation
    power: float | str | None = p
    with suppress(TypeError, ValueError):
        power = float(str(p))

    given = {"tau": tau, "l1_ratio": l1_ratio}
    options: dict[str, Any] = mf.parsed_options(option)
    options |= {name: value for name, value in given.items() if value is not None}
    recipes(model, loss, power, options, others=())

    table = Table(
        data, target, features=features or None, exclude=exclude or (), categories=categories or (),
        weights=weights, groups=groups, time=time, offset=offset, exposure=exposure,
        missing=missing, missing_values=missing_values or (), skip_rows=skip_rows or (),
        decimal=decimal, encoding=encoding, sheet=sheet,
    )  # fmt: skip
    with mf.progress_bar("Validating") as progress:
        choice = choose(
            model, data=table, loss=loss, p=power, positive=positive, log_target=log_target,
            unpenalized=unpenalized or (), rule=rule, max_variables=max_variables, folds=folds,
            ordered=ordered, seed=seed, jobs=jobs, progress=progress, **options,
        )  # fmt: skip
    front, contents = _results(choice, solver, scalarization, points)
    mf.write_files({out / name: content for name, content in zip(FILES, contents, strict=True)})
    print_summary(choice, front)
    print(mf.printable(f"Wrote {', '.join(FILES)} in {out}"))


def _results(
    choice: "Choice", solver: str, scalarization: str, points: int
) -> tuple[mf.Front, list[bytes]]:
    """The evenly placed front, and the content of each of `FILES`."""
    from moframe_models.report import overview
    from moframe_models.wording import title

    small = choice.recipe.is_small(*choice.problem.design.shape)
    small &= choice.candidates.front.solver == "path" and solver in ("auto", "path")
    small &= scalarization in ("auto", "weighting", "epsilon-constraint")  # `path` takes no other
    with mf.progress_bar() as progress, mf.interpreted(small), warnings.catch_warnings():
        for note in choice.notes:  # the summary has them
            warnings.filterwarnings("ignore", re.escape(note))
        front = mf.solve(choice.problem, solver, scalarization, points=points, progress=progress)
    if front.partial:  # a few models must not replace an earlier whole front
        raise KeyboardInterrupt

    with mf.interpreted(small):
        chosen = choice.point(choice.index)
        heading = f"{title(choice)}: point {chosen.row + 1} was chosen"
        return front, [
            choice.model.to_json(),
            choice.report(),
            front.to_csv(),
            mf.png(overview(choice, front)),
            choice.to_frame().to_csv(index=False).encode(),
            _saved(choice.front),
            choice.front.report(heading, chosen=chosen),
        ]


def _saved(front: mf.Front) -> bytes:
    """Its file's content, so that all results can be replaced together."""
    with TemporaryDirectory() as folder:
        front.save(path := Path(folder, "front.npz"))
        return path.read_bytes()


def predict(
    model: Annotated[Path, Argument(help="A model.json from `moframe regress`.")],
    data: DataFile,
    out: Annotated[Path, Option(help="The CSV or TSV file to write.")] = Path("predictions.csv"),
    point: Annotated[
        int | None, Option(help="Use this point of the front beside the model, as its page counts.")
    ] = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    missing_values: Markers = None,
    skip_rows: SkipRows = None,
) -> None:
    """Write the rows of a table, each with the model's prediction."""
    from moframe_models.export import Score, csv_with_predictions
    from moframe_models.model import load_model
    from moframe_models.predictions import Predictions

    mf.check_outputs([out], [model, data])
    if out.suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise mf.InputError(f"--out must name a .csv, .tsv or .txt file, not {out}.")
    fitted = load_model(model)
    if point is not None:
        fitted = _at_point(fitted, model.with_name("front.npz"), point)
    predictions = Predictions(
        fitted, data, missing_values or (), decimal=decimal, encoding=encoding, sheet=sheet,
        skip_rows=skip_rows or (),
    )  # fmt: skip
    separator = "\t" if out.suffix.lower() == ".tsv" else None
    score = Score(fitted)
    mf.write_files({out: csv_with_predictions(predictions, separator, score)})
    lines = list(predictions.source.notes)
    if predictions.notation.decimal == ",":
        lines.append("Numbers have decimal commas.")
    if sentence := score.sentence():
        lines.append(sentence)
    for line in [*lines, f"Wrote predictions of {fitted.target!r} to {out}"]:
        print(mf.printable(line))


def _at_point(chosen: "Model", path: Path, number: int) -> "Model":
    front = mf.load(path)
    if not 1 <= number <= len(front):
        raise mf.InputError(f"--point must be from 1 to {len(front)}, the points of {path}.")
    model = chosen.at(front[number - 1])
    if not any(chosen.at(point).columns == chosen.columns for point in front):
        raise mf.InputError(f"The model was not chosen from the front in {path}.")
    return model
